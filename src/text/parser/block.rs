//! Blocks: bindings, then a result.

use super::Parser;
use crate::diagnostic::{Diagnostic, Result, Span, error};
use crate::ir::{Expr, ExprId, Name, Type, Var, post_order_where};
use crate::text::lexer::Kind;

/// A `let` that waits for its body.
struct Pending {
    var: ExprId,
    value: ExprId,
    span: Span,
}

/// What a block has bound so far.
#[derive(Default)]
struct Bindings {
    lets: Vec<Pending>,
    /// The values of its graph bindings.
    nodes: Vec<ExprId>,
    last: Option<(Name, ExprId)>,
    /// Some of its lines are missing.
    is_partial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Up to a `}` or the end of the program; a wrong statement is reported and skipped.
    Body,
    /// Up to a `,` or `)`.
    Item,
    /// Up to the first expression: TVM prints a `let` in a `let`'s value without brackets.
    Value,
}

impl Parser<'_> {
    pub(super) fn braced_block(&mut self) -> Result<ExprId> {
        self.expect_mark(b'{')?;
        let body = self.block(Extent::Body)?;
        if self.ends_after_comment() && !self.excerpt.is_cut {
            self.warn("the text is cut off before its closing `}`", self.at - 1);
            self.excerpt.is_cut = true;
        }
        if !self.excerpt.is_cut {
            self.expect_mark(b'}')?;
        }
        Ok(body)
    }

    pub(super) fn block(&mut self, extent: Extent) -> Result<ExprId> {
        self.descend()?;
        let (outer_scopes, depth, type_params) = (self.scopes.depth(), self.depth, self.type_params.len());
        self.scopes.push(self.arena);
        let mut bindings = Bindings::default();
        let result = loop {
            let first = self.at;
            match self.statement(extent, &mut bindings) {
                Ok(Some(result)) => break result,
                Ok(None) => {}
                Err(error) if extent == Extent::Body => {
                    self.depth = depth;
                    self.type_params.truncate(type_params);
                    self.scopes.pop_to(outer_scopes + 1);
                    if let Some(result) = self.recover(error, first)? {
                        break result;
                    }
                }
                Err(error) => return Err(error),
            }
        };
        self.scopes.pop_to(outer_scopes);
        if bindings.is_partial || depth == 1 && self.excerpt.has_new_inputs {
            self.keep_loose_ends(&mut bindings, result)?;
        }
        let block = self.wrap_in_lets(bindings.lets, result)?;
        self.ascend(block)
    }

    #[inline(never)]
    fn keep_loose_ends(&mut self, bindings: &mut Bindings, result: ExprId) -> Result<()> {
        let roots: Vec<_> = bindings.lets.iter().map(|pending| pending.value).chain([result]).collect();
        for value in self.loose_ends(&bindings.nodes, &roots) {
            self.note("kept the values that only the missing part used, each in a `let`", self.at - 1);
            let span = self.arena.span(value).unwrap_or_default();
            let var = self.add_at(Expr::Var(Var { name: "kept".into(), annotation: None }), span)?;
            bindings.lets.push(Pending { var, value, span });
        }
        Ok(())
    }

    fn wrap_in_lets(&mut self, lets: Vec<Pending>, result: ExprId) -> Result<ExprId> {
        lets.into_iter().try_rfold(result, |body, Pending { var, value, span }| {
            self.add_at(Expr::Let { var, value, body }, span)
        })
    }

    /// Reads one statement, and gives its value if it is the block's result.
    fn statement(&mut self, extent: Extent, bindings: &mut Bindings) -> Result<Option<ExprId>> {
        if extent == Extent::Body
            && let Some(result) = self.missing_lines(bindings)
        {
            return Ok(Some(result));
        }
        if self.peek().kind == Kind::Local && self.token(self.at + 1).is(b'=') {
            self.graph_binding(bindings)?;
        } else if self.word() == "let" {
            let pending = self.let_binding()?;
            bindings.last = self.arena.as_var(pending.var).map(|var| (var.name.clone(), pending.var));
            bindings.lets.push(pending);
        } else if self.word() == "free_var" {
            self.free_var()?;
        } else {
            let first = self.at;
            let value = self.expr()?;
            if self.leave_missing_function() {
                bindings.nodes.push(value);
                bindings.is_partial = true;
                return Ok(None);
            }
            return self.after_expression(value, first, extent, &mut bindings.lets);
        }
        self.end_binding().map(|()| None)
    }

    /// Skips a gap. If nothing follows in the block, gives its last binding as its result.
    fn missing_lines(&mut self, bindings: &mut Bindings) -> Option<ExprId> {
        let mut has_gap = false;
        self.notice_commented_gap();
        loop {
            // `%7 = ...` binds nothing.
            if self.token(self.at + 2).kind == Kind::Ellipsis && self.token(self.at + 1).is(b'=') {
                self.at += 2;
            }
            if !self.skip_gap() {
                break;
            }
            has_gap = true;
            self.eat_semicolons();
        }
        let is_over = self.at_early_end() || has_gap && self.peek().is(b'}');
        bindings.is_partial |= has_gap || is_over;
        let (name, last) = bindings.last.take_if(|_| is_over)?;
        self.end_early(&name);
        Some(last)
    }

    fn graph_binding(&mut self, bindings: &mut Bindings) -> Result<()> {
        let (first, span) = (self.at, self.here());
        let name = self.name(Kind::Local)?;
        self.advance();
        let mut value = self.expr()?;
        self.mentions.push((span, value));
        let nesting = if self.is_flattening { self.nesting.get(&value).copied().unwrap_or(0) } else { 0 };
        if nesting > 1 || nesting > 0 && matches!(self.arena[value], Expr::If { .. } | Expr::Match { .. }) {
            self.note("bound each block with `let`, since as a graph they would nest too deeply", first);
            let var = self.add_at(Expr::Var(Var { name: name.clone(), annotation: None }), span)?;
            bindings.lets.push(Pending { var, value, span: self.span_from(first) });
            self.scopes.bind_var(name.clone(), var);
            value = var;
        } else {
            self.scopes.bind_graph(name.clone(), value);
            bindings.nodes.push(value);
        }
        bindings.last = Some((name, value));
        Ok(())
    }

    /// `a; b` runs `a` for its effect.
    fn after_expression(
        &mut self,
        value: ExprId,
        first: usize,
        extent: Extent,
        lets: &mut Vec<Pending>,
    ) -> Result<Option<ExprId>> {
        let span = self.span_from(first);
        if extent == Extent::Value || !self.eat_semicolons() || self.at_block_end() {
            let is_followed = extent == Extent::Body && !self.at_block_end();
            return if is_followed { Err(self.unexpected("`;` or `}`")) } else { Ok(Some(value)) };
        }
        let var = self.add_at(Expr::Var(Var { name: "".into(), annotation: None }), span)?;
        lets.push(Pending { var, value, span });
        Ok(None)
    }

    fn at_block_end(&self) -> bool {
        matches!(self.peek().kind, Kind::End | Kind::Mark(b'}'))
    }

    fn eat_semicolons(&mut self) -> bool {
        let first = self.at;
        while self.eat_mark(b';') {}
        self.at > first
    }

    fn end_binding(&mut self) -> Result<()> {
        if !self.eat_semicolons() && !self.ends_after_comment() && self.peek().kind != Kind::Ellipsis {
            let next = self.peek();
            let starts_statement =
                matches!(next.kind, Kind::Local | Kind::Global | Kind::Word | Kind::Mark(b'('));
            let is_set_apart = next.starts_line || self.previous().type_comment != 0 && starts_statement;
            if next.kind == Kind::End || !is_set_apart && !self.starts_binding() {
                return Err(self.unexpected("`;`"));
            }
            self.note("read bindings that have no semicolon, as TVM 0.5 printed them", self.at - 1);
        }
        if self.peek().is(b'}') {
            return Err(error!("this block ends without a result after its last binding").at(self.here()));
        }
        Ok(())
    }

    fn starts_binding(&self) -> bool {
        matches!(self.word(), "let" | "free_var")
            || self.peek().kind == Kind::Local && self.token(self.at + 1).is(b'=')
    }

    fn let_binding(&mut self) -> Result<Pending> {
        let first = self.at;
        self.advance();
        let (name, var) = self.declaration()?;
        self.expect_mark(b'=')?;
        let is_recursive = self.word() == "fn" || self.word() == "(" && self.text_at(self.at + 1) == "fn";
        if is_recursive {
            self.scopes.bind_var(name.clone(), var);
        }
        let value = if self.starts_binding() { self.block(Extent::Value) } else { self.expr() }?;
        if is_recursive {
            self.check_recursion(var, value, first)?;
        } else {
            self.scopes.bind_var(name, var);
        }
        Ok(Pending { var, value, span: self.span_from(first) })
    }

    fn check_recursion(&self, var: ExprId, value: ExprId, first: usize) -> Result<()> {
        if self.arena.as_function(value).is_some()
            || !post_order_where(self.arena, &[value], &mut |id| id > var).contains(&var)
        {
            return Ok(());
        }
        let name = self.arena.describe(var);
        Err(error!("`{name}` is used in its own value, which only a function may do")
            .at(self.span_from(first)))
    }

    /// `%x` or `%x: Type`, not yet in scope.
    pub(super) fn declaration(&mut self) -> Result<(Name, ExprId)> {
        let first = self.at;
        let name = self.name(Kind::Local)?;
        let span = self.span_from(first);
        if self.peek().is(b'{') {
            self.skip_device()?;
        }
        let annotation = if self.eat_mark(b':') { Some(self.ty()?) } else { None };
        let annotation = annotation.filter(|ty| !matches!(ty, Type::Unknown(_)));
        let is_open = annotation.is_none();
        let var = self.add_at(Expr::Var(Var { name: name.clone(), annotation }), span)?;
        if self.keep_comment(var) && is_open {
            self.untyped.push(var);
        }
        Ok((name, var))
    }

    fn skip_device(&mut self) -> Result<()> {
        let first = self.at;
        self.advance();
        self.list(b'}', Self::skip_item)?;
        self.note("left out the devices of variables, since everything runs on one device here", first);
        Ok(())
    }

    fn free_var(&mut self) -> Result<()> {
        let first = self.at;
        self.advance();
        let (name, var) = self.declaration()?;
        self.note("made each `free_var` a parameter of its function", first);
        // It is in scope from here to the end of the function, as a graph binding is.
        self.scopes.bind_graph(name, var);
        self.free_vars.push(var);
        Ok(())
    }

    /// Reports `error` and skips the statement at `first`. Gives a result for the block if it has ended.
    fn recover(&mut self, error: Diagnostic, first: usize) -> Result<Option<ExprId>> {
        let is_final = self.is_at_cut() || error.message == super::too_deep().message;
        if is_final {
            return Err(error);
        }
        let failed_at = std::mem::replace(&mut self.at, first);
        let placeholder = self.placeholder(error, first)?;
        let name_at = first + usize::from(matches!(self.word(), "let" | "free_var"));
        if self.starts_binding() && self.token(name_at).kind == Kind::Local {
            self.scopes.bind_graph(super::cursor::without_sigil(self.text_at(name_at)), placeholder);
        }
        let mut braces = 0;
        while self.peek().kind != Kind::End && (braces > 0 || !self.peek().is(b'}')) {
            let is_past = braces == 0 && self.at >= failed_at;
            let starts_next = self.at > first && self.peek().starts_line && self.starts_binding();
            if is_past && (starts_next || self.eat_semicolons()) {
                break;
            }
            braces += isize::from(self.peek().is(b'{')) - isize::from(self.peek().is(b'}'));
            self.advance();
        }
        Ok(self.at_block_end().then_some(placeholder))
    }
}
