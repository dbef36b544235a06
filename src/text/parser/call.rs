//! Calls of operators, functions and constructors, and the opaque calls that stand for unknown ones.

use std::sync::Arc;

use super::Parser;
use super::attrs::Keyword;
use crate::diagnostic::{Diagnostic, Result, Span, error, suggestion};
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

impl<'a> Arguments<'a> {
    pub fn get(&self, name: &str) -> Option<&AttrValue> {
        self.keywords.iter().find(|keyword| keyword.name == name).map(|keyword| &keyword.value)
    }

    pub fn set(&mut self, name: &'a str, value: AttrValue, span: Span) {
        self.keywords.push(Keyword { name, value, span });
    }
}

impl<'a> Parser<'a> {
    fn arguments(&mut self) -> Result<Arguments<'a>> {
        self.expect_mark(b'(')?;
        let (first, mut found) = (self.at, Arguments::default());
        while self.has_item(b')', self.at == first)? {
            if self.at_keyword() {
                found.keywords.push(self.keyword()?);
            } else if self.word() == "meta"
                && self.text_at(self.at + 2).to_ascii_lowercase().contains("attrs")
            {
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
        let call =
            Call { callee: Callee::Expr(constructor), args: Default::default(), attrs: Attrs::default() };
        self.add(Expr::Call(call), first)
    }

    fn lone_word(&mut self, word: &str, first: usize) -> Diagnostic {
        if self.is_at_cut() && first > 0 || ops::find(word).is_some() {
            return self.unexpected(&format!("the arguments of `{word}`"));
        }
        let hint = match self.scopes.find(self.arena, word) {
            Ok(_) => format!("; did you mean `%{word}`?"),
            Err(_) => suggestion(word, self.constructors.keys().map(|name| &**name).chain(["let", "match"])),
        };
        error!("expected an expression, found `{word}`{hint}").at(self.span_from(first))
    }

    fn operator(&mut self, name: &str, mut found: Arguments<'a>, first: usize) -> Result<ExprId> {
        let Some(op) = self.modernize(name, &mut found, first)? else {
            return self.opaque_call(name, Some(found), first, &|parser| {
                let known =
                    ops::all().map(|op| op.name).chain(parser.constructors.keys().map(|name| &**name));
                error!("unknown operator `{name}`{}", suggestion(name, known))
            });
        };
        match self.operator_attrs(op, &mut found, first) {
            Ok(Some(attrs)) => self.op_call(op, found.args, &attrs, first),
            Ok(None) => self.opaque_call(op.name, Some(found), first, &|_| {
                error!("{name}: its attributes are in #[metadata], which is missing; write them as keywords")
            }),
            Err(error) => self.placeholder(error, first),
        }
    }

    /// `None` if they are in a table that is missing, and cannot be recovered.
    fn operator_attrs(&mut self, op: &OpDef, found: &mut Arguments, first: usize) -> Result<Option<Attrs>> {
        if let Some((key, index)) = found.table_attrs {
            return match self.table.filter(|table| table.has(key)) {
                Some(table) => table.attrs(op, key, index).map(Some).map_err(|cause| cause.about(op.name)),
                None => Ok(self.recover_attrs(op, first)),
            };
        }
        if op.name == "arange" {
            found.keywords.retain(|keyword| !ARANGE_ATTRS.contains(&keyword.name));
        }
        if !self.recover_keywords(op, found, first) {
            return Ok(None);
        }
        for keyword in &found.keywords {
            let attr = op.attr(keyword.name).map_err(|error| error.at(keyword.span))?;
            attr.check(&keyword.value).map_err(|cause| cause.about(op.name).at(keyword.span))?;
        }
        let attrs = self.collect_keywords(&found.keywords);
        Ok(Some(self.with_index_dtype(op, attrs)))
    }

    pub(super) fn op_call(
        &mut self,
        op: &'static OpDef,
        args: Vec<ExprId>,
        given: &Attrs,
        first: usize,
    ) -> Result<ExprId> {
        match op.complete_attrs(given) {
            Ok(attrs) => {
                let attrs = self.known_attrs.entry(attrs).or_insert_with_key(Attrs::clone).clone();
                self.add(Expr::Call(Call { callee: Callee::Op(op), args: args.into(), attrs }), first)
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
        if !self.has_warned_enough() && self.noted.insert(name.into()) {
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
