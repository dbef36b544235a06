//! Relay as text: paste repair, lexer, parser, printer and `#[metadata]`.

mod decode;
mod lexer;
mod literal;
mod metadata;
mod outline;
mod parser;
mod paste;
mod prelude;
mod printer;
mod read;
mod repair;

pub use decode::{check_size, decode};
pub use lexer::prefix_len;
pub use paste::Paste;
pub use printer::{PrintOptions, print};
pub use read::parse;
pub use repair::repair;

use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{ExprId, Module};

/// An attribute of `argmax` that TVM does not have, and that the call's type comment carries in print.
const INDEX_DTYPE: &str = "index_dtype";

/// TVM repeats the arguments of `arange` as these attributes. The IR has only the arguments.
const ARANGE_ATTRS: [&str; 3] = ["start", "stop", "step"];

/// The name under which an opaque call keeps a `meta[relay.attrs.…][n]` that could not be read.
const UNREAD_ATTRS: &str = "";

#[derive(Clone, Debug)]
pub struct Parsed {
    pub module: Module,
    /// In order of their index.
    pub missing: Vec<MissingConstant>,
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

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
