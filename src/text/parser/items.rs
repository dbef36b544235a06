//! The top level of a program: `type`s, `def`s, or an expression that becomes `@main`.

use super::Parser;
use super::block::Extent;
use super::cursor::without_sigil;
use super::scope::Scopes;
use crate::diagnostic::{Result, error};
use crate::ir::{AttrValue, Constructor, ExprId, Function, Name, TypeDef};
use crate::text::lexer::Kind;

impl Parser<'_> {
    pub(super) fn program(&mut self) {
        let (types, functions) = self.declare_names();
        // Types come first, so that a function may use constructors that are defined after it.
        let mut end = 0;
        for (starts, read) in [(types, Self::type_def as fn(&mut Self) -> Result<()>), (functions, Self::def)]
        {
            for start in starts {
                self.top_level(start, read);
                end = end.max(self.at);
            }
        }
        if end == 0 || self.errors.is_empty() && self.token(end).kind != Kind::End {
            self.top_level(end, Self::main_expression);
        }
    }

    /// Notes the names that the program defines, and gives the positions of its `type`s and `def`s.
    fn declare_names(&mut self) -> (Vec<usize>, Vec<usize>) {
        let (mut types, mut functions) = (Vec::new(), Vec::new());
        for at in (0..self.tokens.len()).filter(|&at| self.tokens[at].kind == Kind::Word) {
            let (name, kind) = (self.text_at(at + 1), self.token(at + 1).kind);
            match self.text_at(at) {
                "type" if kind == Kind::Word => {
                    self.type_names.insert(name.into());
                    types.push(at);
                }
                "def" if kind == Kind::Global || at == 0 => {
                    self.globals.extend((kind == Kind::Global).then(|| without_sigil(name)));
                    functions.push(at);
                }
                _ => {}
            }
        }
        (types, functions)
    }

    fn top_level(&mut self, start: usize, read: fn(&mut Self) -> Result<()>) {
        (self.at, self.depth, self.scopes) = (start, 0, Scopes::default());
        self.type_params.clear();
        self.free_vars.clear();
        self.excerpt = Default::default();
        self.scopes.push(self.arena);
        if let Err(error) = read(self) {
            if self.is_at_cut() {
                // The last word before a cut may be half a name.
                let last_word = self.last_word();
                self.errors.retain(|earlier| earlier.span.is_none_or(|span| span.start < last_word.start));
            }
            self.report(error);
        }
    }

    fn type_def(&mut self) -> Result<()> {
        self.advance();
        let name = self.advance().into();
        let params = self.declare_type_params()?;
        let constructors = if self.eat_mark(b'{') { self.list(b'}', Self::constructor)? } else { Vec::new() };
        self.module.type_defs.push(TypeDef { name, params, constructors });
        Ok(())
    }

    fn constructor(&mut self) -> Result<Constructor> {
        let span = self.here();
        let name = Name::from(self.expect(Kind::Word, "a constructor")?);
        let fields = if self.eat_mark(b'(') { self.list(b')', Self::ty)? } else { Vec::new() };
        if self.constructors.insert(name.clone(), !fields.is_empty()).is_some() {
            self.report(error!("the constructor `{name}` is defined twice").at(span));
        }
        Ok(Constructor { name, fields })
    }

    fn def(&mut self) -> Result<()> {
        let first = self.at;
        self.advance();
        let name = self.name(Kind::Global)?;
        let mut function = self.function()?;
        if let AttrValue::Raw(_) = function.attrs.get("global_symbol") {
            function.attrs = function.attrs.with("global_symbol", &*name);
            self.note(
                "took the function's name for a `global_symbol` that was printed as an address",
                first + 1,
            );
        }
        self.define(name, function, first)
    }

    fn main_expression(&mut self) -> Result<()> {
        let first = self.at;
        self.excerpt.may_lack_names = self.word() != "fn";
        self.excerpt.is_bare = true;
        let body = self.block(Extent::Body)?;
        self.expect(Kind::End, "the end of the program")?;
        let function = match self.arena.as_function(body) {
            Some(function) => Function::clone(function),
            None => Function::new(Vec::new(), body),
        };
        let what = if self.arena.as_function(body).is_some() { "function" } else { "expression" };
        self.note(&format!("read a bare {what} as @main"), first);
        if let Some(note) = self.notes.last_mut() {
            note.span = Some(self.paste.span(self.tokens[first].range()));
        }
        self.define("main".into(), function, first)
    }

    fn define(&mut self, name: Name, mut function: Function, first: usize) -> Result<()> {
        function.params.append(&mut self.free_vars);
        let id: ExprId = self.add(function.into(), first)?;
        self.module.functions.insert(name, id);
        Ok(())
    }
}
