//! What reading a text gives.

use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{ExprId, Module, Type};

#[derive(Clone, Debug)]
pub struct Parsed {
    pub module: Module,
    /// In order of their index.
    pub missing: Vec<MissingConstant>,
    /// What the type comments say of tensors and tuples, in order of the nodes.
    pub comments: Vec<(ExprId, Type)>,
    /// Nodes whose type the user cannot be expected to give, so that one may be assumed.
    pub untyped: Vec<ExprId>,
    /// The numbers without a suffix or a type comment, if the text may be a dump of TVM 0.8 or older.
    pub bare_numbers: Vec<(ExprId, f64)>,
    /// Each `%name` and `meta[relay.Constant][n]` that refers to a node, or gives it a name.
    pub mentions: Vec<(Span, ExprId)>,
    /// Notes on what was repaired, and warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// Every program in the text.
    pub programs: Vec<Span>,
}

/// A `meta[relay.Constant][index]` without data: a free variable, annotated if a comment gave its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingConstant {
    pub var: ExprId,
    pub index: usize,
}
