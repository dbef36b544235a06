//! Recursive descent over one program's tokens. Chains of bindings are loops; only nesting recurses.

mod attrs;
mod block;
mod call;
mod cursor;
mod expr;
mod function;
mod items;
mod legacy;
mod recover;
mod scope;
mod types;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::Token;
use super::metadata::Table;
use super::paste::Paste;
use super::{MissingConstant, Parsed};
use crate::diagnostic::{Diagnostic, Result, Severity, Span, error};
use crate::ir::{Arena, Attrs, Expr, ExprId, IdMap, Module, Name};
use crate::limits::NESTING;

/// After so many errors, more would only be noise.
const MOST_ERRORS: usize = 20;

/// Each error or warning searches for a nearest name, even if it repeats an earlier one.
const MOST_SEARCHES: usize = 500;

const CUT_OFF: &str = "the text is cut off";

struct Parser<'a> {
    arena: &'a mut Arena,
    paste: &'a Paste<'a>,
    table: Option<&'a Table<'a>>,
    is_old_version: bool,
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    module: Module,
    /// The globals that the program defines, before or after their use.
    globals: FxHashSet<Name>,
    /// The same for data types.
    type_names: FxHashSet<Name>,
    /// Each constructor, and whether it has fields.
    constructors: FxHashMap<Name, bool>,
    type_params: Vec<Name>,
    scopes: scope::Scopes,
    /// The `free_var`s of the current global function.
    free_vars: Vec<ExprId>,
    /// The node of each `meta[relay.Constant][n]` so far.
    constants: BTreeMap<usize, ExprId>,
    /// Calls with equal attributes share them, which keeps a large graph close together in memory.
    known_attrs: FxHashMap<Attrs, Attrs>,
    /// How deeply blocks nest under each node that has any.
    nesting: IdMap<usize>,
    /// The token after which a node has its type comment, if it has one.
    last_tokens: IdMap<usize>,
    errors: Vec<Diagnostic>,
    /// Errors, repeated ones included.
    mistakes: usize,
    notes: Vec<Diagnostic>,
    noted: FxHashSet<String>,
}

pub struct Input<'a> {
    pub paste: &'a Paste<'a>,
    pub tokens: Vec<Token>,
    pub table: Option<&'a Table<'a>>,
    /// The header is that of TVM 0.7 or before.
    pub is_old_version: bool,
}

pub fn parse(arena: &mut Arena, input: Input) -> Result<Parsed, Vec<Diagnostic>> {
    let Input { paste, tokens, table, is_old_version } = input;
    let mut parser = Parser {
        arena,
        paste,
        table,
        is_old_version,
        tokens,
        at: 0,
        depth: 0,
        module: Module::default(),
        globals: FxHashSet::default(),
        type_names: FxHashSet::default(),
        constructors: FxHashMap::default(),
        type_params: Vec::new(),
        scopes: scope::Scopes::default(),
        free_vars: Vec::new(),
        constants: BTreeMap::new(),
        known_attrs: FxHashMap::default(),
        nesting: IdMap::default(),
        last_tokens: IdMap::default(),
        errors: Vec::new(),
        mistakes: 0,
        notes: Vec::new(),
        noted: FxHashSet::default(),
    };
    parser.program();
    let Parser { arena, module, constants, mut errors, notes, .. } = parser;
    if !errors.is_empty() {
        // A cut may explain the errors before it.
        errors.sort_by_key(|error| (!error.message.starts_with(CUT_OFF), error.span));
        return Err(errors);
    }
    let missing = constants.into_iter().filter(|&(_, id)| arena.as_var(id).is_some());
    let missing = missing.map(|(index, var)| MissingConstant { var, index }).collect();
    Ok(Parsed { module, missing, diagnostics: notes, programs: Vec::new() })
}

impl Parser<'_> {
    /// Adds a node that reaches from the token at `first` to the last one read.
    fn add(&mut self, expr: Expr, first: usize) -> Result<ExprId> {
        let id = self.add_at(expr, self.span_from(first))?;
        if self.previous().type_comment != 0 {
            self.last_tokens.insert(id, self.at.saturating_sub(1));
        }
        Ok(id)
    }

    fn add_at(&mut self, expr: Expr, span: Span) -> Result<ExprId> {
        let nesting = self.nesting_of(&expr);
        if nesting > NESTING {
            return Err(too_deep().at(span));
        }
        let id = self.arena.add(expr, span.into());
        if nesting > 0 {
            self.nesting.insert(id, nesting);
        }
        Ok(id)
    }

    /// Graph bindings can nest blocks without nesting their text: `%1 = if (%c) { %0 } else { … }`.
    fn nesting_of(&self, expr: &Expr) -> usize {
        let of = |id: ExprId| self.nesting.get(&id).copied().unwrap_or(0);
        match *expr {
            Expr::Let { value, body, .. } => of(body).max(of(value) + 1),
            Expr::If { condition, then, otherwise } => of(condition).max(of(then).max(of(otherwise)) + 1),
            Expr::Function(ref function) => of(function.body) + 1,
            Expr::Match { subject, ref clauses, .. } => {
                clauses.iter().map(|clause| of(clause.body) + 1).fold(of(subject), usize::max)
            }
            _ if self.nesting.is_empty() => 0,
            _ => expr.children().into_iter().map(of).max().unwrap_or(0),
        }
    }

    /// Counts one level of recursion until `ascend`. Recovery from an error restores the depth itself.
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > NESTING { Err(too_deep().at(self.here())) } else { Ok(()) }
    }

    fn ascend<T>(&mut self, result: T) -> Result<T> {
        self.depth -= 1;
        Ok(result)
    }

    /// Records an error that parsing can go on after.
    fn report(&mut self, error: Diagnostic) {
        let is_repeated =
            self.errors.iter().any(|other| other.span == error.span || other.message == error.message);
        if !is_repeated && !self.has_given_up() {
            self.errors.push(error);
        }
        self.mistakes += 1;
    }

    fn has_given_up(&self) -> bool {
        self.errors.len() >= MOST_ERRORS || self.mistakes >= MOST_SEARCHES
    }

    fn has_warned_enough(&self) -> bool {
        self.notes.len() >= MOST_SEARCHES
    }

    /// Records an error about the tokens from `first`, and gives a node to go on with.
    fn placeholder(&mut self, error: Diagnostic, first: usize) -> Result<ExprId> {
        let error = error.at(self.span_from(first));
        if self.has_given_up() {
            return Err(error);
        }
        self.report(error);
        self.add(Expr::Tuple([].into()), first)
    }

    /// Records a repair or a doubt about the tokens from `first`, once for each message.
    fn remark(&mut self, severity: Severity, message: &str, first: usize) {
        if !self.noted.contains(message) {
            self.noted.insert(message.into());
            self.notes.push(Diagnostic {
                severity,
                message: message.into(),
                span: Some(self.span_from(first)),
            });
        }
    }

    fn note(&mut self, message: &str, first: usize) {
        self.remark(Severity::Note, message, first);
    }

    fn warn(&mut self, message: &str, first: usize) {
        self.remark(Severity::Warning, message, first);
    }
}

fn too_deep() -> Diagnostic {
    error!("brackets and blocks pass the nesting limit of {NESTING}")
}
