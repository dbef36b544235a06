//! Excerpts: programs whose start, end or middle was left out.

use super::Parser;
use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, IdSet, Name, Var, post_order_where};
use crate::text::lexer::Kind;

/// What is known of the current global function.
#[derive(Default)]
pub(super) struct Excerpt {
    /// Something before this point may be missing, so a name may lack its definition.
    pub may_lack_names: bool,
    /// It is an expression, without a `def` around it.
    pub is_bare: bool,
    /// An undefined name has been made an input.
    pub has_new_inputs: bool,
    /// The text ended inside a block, so the closing braces are missing too.
    pub is_cut: bool,
    /// How many blocks have had to end with their last binding.
    pub lost_results: usize,
    /// Whether the text has any type comment. Looked up when first needed.
    has_types: Option<bool>,
}

impl Parser<'_> {
    /// Takes a `...` that stands for lines or parameters.
    pub(super) fn skip_gap(&mut self) -> bool {
        let first = self.at;
        while self.eat(Kind::Ellipsis) {}
        if self.at > first {
            self.excerpt.may_lack_names = true;
            self.warn("part of the program is cut off at `...`; the rest is read without it", first);
        }
        self.at > first
    }

    /// A comment such as `// ... more layers` may stand for lines too.
    pub(super) fn notice_commented_gap(&mut self) {
        let between = self.paste.text().get(self.previous().end as usize..self.peek().start as usize);
        self.excerpt.may_lack_names |= between.is_some_and(|text| text.contains("...") || text.contains('…'));
    }

    /// Takes the `};` of a function that began before the excerpt did.
    pub(super) fn leave_missing_function(&mut self) -> bool {
        let first = self.at;
        let is_stray = self.excerpt.is_bare && self.depth == 1 && self.eat_mark(b'}');
        if is_stray {
            self.eat_mark(b';');
            self.warn(
                "the excerpt starts inside a function, whose last lines are read as part of @main",
                first,
            );
        }
        is_stray
    }

    /// Whether the function's text ends here, before its closing brace.
    pub(super) fn at_early_end(&self) -> bool {
        self.peek().kind == Kind::End || self.word() == "def" && self.previous().kind == Kind::Ellipsis
    }

    /// Whether the text ends here, and a type comment shows that the last expression is whole.
    pub(super) fn ends_after_comment(&mut self) -> bool {
        self.peek().kind == Kind::End && (self.excerpt.is_cut || self.commented_type().is_some())
    }

    /// Ends a block that has lost its result with the binding of `name`.
    pub(super) fn end_early(&mut self, name: &str) {
        if !self.excerpt.is_cut {
            let message =
                format!("the text is cut off, so the result is taken to be its last binding, `%{name}`");
            self.warn(&message, self.at.saturating_sub(1));
        }
        self.excerpt.is_cut |= self.at_early_end();
        self.excerpt.lost_results += 1;
    }

    /// Those of `bindings` that nothing among them or under `roots` uses. Their users were in the missing part.
    pub(super) fn loose_ends(&self, bindings: &[ExprId], roots: &[ExprId]) -> Vec<ExprId> {
        let Some(&oldest) = bindings.iter().min() else { return Vec::new() };
        let (mut used, mut loose) = (IdSet::default(), Vec::new());
        let mark = |roots: &[ExprId], used: &mut IdSet| {
            post_order_where(self.arena, roots, &mut |id| id >= oldest && used.insert(id));
        };
        mark(roots, &mut used);
        for &id in bindings.iter().rev().filter(|&&id| !self.arena[id].is_atom()) {
            if !used.contains(&id) {
                mark(&[id], &mut used);
                loose.push(id);
            }
        }
        loose.reverse();
        loose
    }

    /// Whether an undefined name should become an input: only type comments can say what it is.
    pub(super) fn makes_inputs(&mut self) -> bool {
        let has_types = || self.tokens.iter().any(|token| token.type_comment != 0);
        self.excerpt.may_lack_names && *self.excerpt.has_types.get_or_insert_with(has_types)
    }

    /// What the undefined `%name` at `first` stands for in an excerpt.
    #[inline(never)]
    pub(super) fn undefined_name(&mut self, name: Name, first: usize) -> Result<ExprId> {
        let name = if is_number(&name) || self.text_at(first).ends_with('"') {
            name
        } else {
            self.whole_name(first)
        };
        if self.scopes.is_declared(&name) {
            return self.scopes.find(self.arena, &name);
        }
        if self.peek().is(b'(') && !self.peek().starts_line {
            return self.call_of_missing_function(&name, first);
        }
        let hint = if is_number(&name) { format!("v{name}").into() } else { name.clone() };
        let var = self.add_commented(Expr::Var(Var { name: hint, annotation: None }), first)?;
        self.warn("this is an excerpt, so the names that it does not define were made inputs", first);
        self.excerpt.has_new_inputs = true;
        self.scopes.bind_graph(name, var);
        self.free_vars.push(var);
        self.untyped.push(var);
        Ok(var)
    }

    /// Without a declaration, the lexer ends `%conv1.weight` at its dot. Takes the rest.
    fn whole_name(&mut self, first: usize) -> Name {
        while self.peek().start == self.previous().end
            && matches!(self.peek().kind, Kind::Word | Kind::Number | Kind::Mark(b'.' | b'/' | b':'))
        {
            self.advance();
        }
        self.paste.text()[self.token(first).start as usize + 1..self.previous().end as usize].into()
    }
}

fn is_number(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}
