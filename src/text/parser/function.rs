//! What binds variables besides `let`: functions and `match`.

use rustc_hash::FxHashSet;

use super::Parser;
use super::block::Extent;
use crate::diagnostic::{Result, error, suggestion};
use crate::ir::{Clause, Expr, ExprId, Function, Name, Pattern, Type};
use crate::text::lexer::Kind;

impl Parser<'_> {
    pub(super) fn function_literal(&mut self) -> Result<ExprId> {
        let first = self.at;
        self.advance();
        let function = self.function()?;
        self.add(function.into(), first)
    }

    /// All that follows `fn` or `def @name`.
    pub(super) fn function(&mut self) -> Result<Function> {
        let (outer_scopes, outer_type_params) = (self.scopes.depth(), self.type_params.len());
        self.scopes.push(self.arena);
        let mut function = self.signature()?;
        let lost_results = self.excerpt.lost_results;
        function.body = self.braced_block()?;
        function.result.take_if(|_| self.excerpt.lost_results > lost_results);
        self.scopes.pop_to(outer_scopes);
        self.type_params.truncate(outer_type_params);
        Ok(function)
    }

    /// A function whose body is still to come.
    fn signature(&mut self) -> Result<Function> {
        let type_params = self.declare_type_params()?;
        let (mut params, mut keywords) = (Vec::new(), Vec::new());
        self.expect_mark(b'(')?;
        let first = self.at;
        while self.has_item(b')', self.at == first)? {
            if self.skip_gap() {
                continue;
            } else if self.at_keyword() {
                keywords.push(self.keyword()?);
            } else {
                params.push(self.bound_variable()?);
            }
        }
        let result = if self.eat(Kind::Arrow) { Some(self.ty()?) } else { None };
        let result = result.filter(|ty| !matches!(ty, Type::Unknown(_)));
        Ok(Function { type_params, params, result, body: ExprId(0), attrs: self.collect_keywords(&keywords) })
    }

    fn bound_variable(&mut self) -> Result<ExprId> {
        let (name, var) = self.declaration()?;
        if self.scopes.is_bound_here(&name) {
            self.report(error!("`%{name}` is declared twice").at(self.arena.span(var)));
        }
        self.scopes.bind_var(name, var);
        Ok(var)
    }

    /// Reads `[A, B]`, or the older `<A, B>`, and puts the names in scope.
    pub(super) fn declare_type_params(&mut self) -> Result<Vec<Name>> {
        let first = self.at;
        let close = match self.peek().kind {
            Kind::Mark(b'[') => b']',
            Kind::Mark(b'<') => b'>',
            _ => return Ok(Vec::new()),
        };
        self.advance();
        let names = self.list(close, |parser| {
            let name = Name::from(parser.expect(Kind::Word, "a type parameter")?);
            if parser.eat_mark(b':') {
                parser.expect(Kind::Word, "a kind")?;
            }
            Ok(name)
        })?;
        let mut seen = FxHashSet::default();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            self.report(error!("the type parameter `{name}` is declared twice").at(self.span_from(first)));
        }
        self.type_params.extend(names.iter().cloned());
        Ok(names)
    }

    pub(super) fn match_clauses(&mut self) -> Result<ExprId> {
        let first = self.at;
        self.advance();
        let complete = !self.eat_mark(b'?');
        let subject = self.block(Extent::Value)?;
        self.expect_mark(b'{')?;
        let mut clauses = Vec::new();
        while !self.eat_mark(b'}') {
            let outer_scopes = self.scopes.depth();
            self.scopes.push(self.arena);
            let pattern = self.pattern()?;
            self.expect(Kind::FatArrow, "`=>`")?;
            let body = if self.peek().is(b'{') { self.braced_block() } else { self.item() }?;
            self.scopes.pop_to(outer_scopes);
            self.eat_mark(b',');
            clauses.push(Clause { pattern, body });
        }
        self.add(Expr::Match { subject, clauses: clauses.into(), complete }, first)
    }

    fn pattern(&mut self) -> Result<Pattern> {
        self.descend()?;
        let pattern = match self.peek().kind {
            Kind::Local => Pattern::Var(self.bound_variable()?),
            Kind::Word if self.eat_word("_") => Pattern::Wildcard,
            Kind::Word => {
                let name = self.pattern_constructor();
                let parts = if self.eat_mark(b'(') { self.list(b')', Self::pattern)? } else { Vec::new() };
                Pattern::Constructor(name, parts)
            }
            _ if self.eat_mark(b'(') => Pattern::Tuple(self.list(b')', Self::pattern)?),
            _ => return Err(self.unexpected("a pattern")),
        };
        self.ascend(pattern)
    }

    fn pattern_constructor(&mut self) -> Name {
        let (span, name) = (self.here(), self.advance());
        if !self.constructors.contains_key(name) && !self.has_given_up() {
            let mut hint = suggestion(name, self.constructors.keys().map(|name| &**name));
            if hint.is_empty() && !self.peek().is(b'(') {
                hint = format!("; a variable is written `%{name}`");
            }
            self.report(error!("unknown constructor `{name}`{hint}").at(span));
        }
        name.into()
    }
}
