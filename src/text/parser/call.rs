//! Calls of operators, functions and constructors, and the opaque calls that stand for unknown ones.

use std::sync::Arc;

use super::Parser;
use super::attrs::Keyword;
use crate::diagnostic::{Diagnostic, Result, error, suggestion};
use crate::ir::{AttrValue, Attrs, Call, Callee, Expr, ExprId, Name};
use crate::ops::{self, OpDef};
use crate::text::lexer::Kind;
use crate::text::{ARANGE_ATTRS, UNREAD_ATTRS};

#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub args: Vec<ExprId>,
    pub keywords: Vec<Keyword<'a>>,
    /// The key and index of a `meta[relay.attrs.…][n]` that holds all the attributes.
    pub table_attrs: Option<(&'a str, usize)>,
}

impl<'a> Parser<'a> {
    fn arguments(&mut self) -> Result<Arguments<'a>> {
        self.expect_mark(b'(')?;
        let (first, mut found) = (self.at, Arguments::default());
        while self.has_item(b')', self.at == first)? {
            if self.at_keyword() {
                found.keywords.push(self.keyword()?);
            } else if self.word() == "meta" && self.text_at(self.at + 2).to_lowercase().contains("attrs") {
                found.table_attrs = Some(self.meta_reference()?);
            } else {
                found.args.push(self.item()?);
            }
        }
        Ok(found)
    }

    pub(super) fn function_call(&mut self, callee: ExprId, first: usize) -> Result<ExprId> {
        let found = self.arguments()?;
        let attrs = self.collect_keywords(&found.keywords);
        self.add(Expr::Call(Call { callee: Callee::Expr(callee), args: found.args.into(), attrs }), first)
    }

    pub(super) fn global(&mut self) -> Result<ExprId> {
        let first = self.at;
        let name = self.name(Kind::Global)?;
        if self.globals.contains(&name) {
            return self.add(Expr::Global(name), first);
        }
        let found = if self.peek().is(b'(') { Some(self.arguments()?) } else { None };
        let name = format!("@{name}");
        self.opaque_call(&name, found, first, &|parser| {
            let globals: Vec<_> = parser.globals.iter().map(|name| format!("@{name}")).collect();
            error!("`{name}` is not defined{}", suggestion(&name, globals.iter().map(String::as_str)))
        })
    }

    /// A constructor, or a call of an operator.
    pub(super) fn named(&mut self) -> Result<ExprId> {
        let first = self.at;
        let name = self.advance();
        if let Some(&has_fields) = self.constructors.get(name) {
            return self.constructor_use(name, has_fields, first);
        }
        if !self.peek().is(b'(') {
            return Err(self.lone_word(name, first));
        }
        let found = self.arguments()?;
        self.operator(name, found, first)
    }

    fn constructor_use(&mut self, name: &str, has_fields: bool, first: usize) -> Result<ExprId> {
        let constructor = self.add(Expr::Constructor(name.into()), first)?;
        if has_fields || self.peek().is(b'(') && !self.peek().starts_line {
            return Ok(constructor);
        }
        let call = Call { callee: Callee::Expr(constructor), args: [].into(), attrs: Attrs::default() };
        self.add(Expr::Call(call), first)
    }

    fn lone_word(&mut self, word: &str, first: usize) -> Diagnostic {
        if self.peek().kind == Kind::End && first > 0 || ops::find(word).is_some() {
            return self.unexpected(&format!("the arguments of `{word}`"));
        }
        let hint = match self.scopes.find(self.arena, word) {
            Ok(_) => format!("; did you mean `%{word}`?"),
            Err(_) => suggestion(word, self.constructors.keys().map(|name| &**name).chain(["let", "match"])),
        };
        error!("expected an expression, found `{word}`{hint}").at(self.span_from(first))
    }

    fn operator(&mut self, name: &str, mut found: Arguments<'a>, first: usize) -> Result<ExprId> {
        let Some(op) = ops::find(name) else {
            return self.opaque_call(name, Some(found), first, &|parser| {
                let known =
                    ops::all().map(|op| op.name).chain(parser.constructors.keys().map(|name| &**name));
                error!("unknown operator `{name}`{}", suggestion(name, known))
            });
        };
        if name == "arange" {
            found.keywords.retain(|keyword| !ARANGE_ATTRS.contains(&keyword.name));
        }
        for keyword in &found.keywords {
            let checked = op
                .attr(keyword.name)
                .and_then(|attr| attr.check(&keyword.value).map_err(|cause| cause.about(name)));
            if let Err(error) = checked {
                return self.placeholder(error.at(keyword.span), first);
            }
        }
        let attrs = match (found.table_attrs, self.table) {
            (Some((key, index)), Some(table)) => match table.attrs(op, key, index) {
                Ok(attrs) => attrs,
                Err(cause) => return self.placeholder(cause.about(name), first),
            },
            (Some(_), None) => {
                return self.opaque_call(name, Some(found), first, &|_| {
                    error!("{name}: its attributes are in #[metadata], which is missing")
                });
            }
            _ => self.collect_keywords(&found.keywords),
        };
        self.op_call(op, found.args, &attrs, first)
    }

    pub(super) fn op_call(
        &mut self,
        op: &OpDef,
        args: Vec<ExprId>,
        given: &Attrs,
        first: usize,
    ) -> Result<ExprId> {
        match op.complete_attrs(given) {
            Ok(attrs) => {
                self.add(Expr::Call(Call { callee: Callee::Op(op.name), args: args.into(), attrs }), first)
            }
            Err(error) => self.placeholder(error, first),
        }
    }

    /// Keeps a call that cannot be understood if a comment gives its type. `problem` says what is wrong.
    fn opaque_call(
        &mut self,
        name: &str,
        found: Option<Arguments>,
        first: usize,
        problem: &dyn Fn(&Self) -> Diagnostic,
    ) -> Result<ExprId> {
        let Some((found, ty)) = found.and_then(|found| Some((found, self.commented_type(self.previous())?)))
        else {
            let error = problem(self).at(self.paste.span(self.token(first).range()));
            return self.placeholder(error, first);
        };
        if self.noted.insert(name.into()) {
            let problem = problem(self).message;
            let stop = if problem.ends_with('?') { "" } else { "." };
            self.warn(
                &format!("{problem}{stop} The call is kept with its commented type, but cannot be run"),
                first,
            );
        }
        let mut attrs = self.collect_keywords(&found.keywords);
        if let Some((key, index)) = found.table_attrs {
            attrs = attrs.with(UNREAD_ATTRS, AttrValue::Raw(format!("meta[{key}][{index}]").into()));
        }
        let callee = Callee::Opaque(Name::from(name), Arc::new(ty));
        self.add(Expr::Call(Call { callee, args: found.args.into(), attrs }), first)
    }
}
