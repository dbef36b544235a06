//! Relay as text: paste repair, lexer, parser, printer and `#[metadata]`.

mod lexer;
mod literal;
mod metadata;
mod outline;
mod parser;
mod paste;
mod printer;

pub use printer::{PrintOptions, Printed, print};

use crate::diagnostic::{Diagnostic, Result, Span, error};
use crate::ir::{Arena, ExprId, Module};
use metadata::Table;
use paste::Paste;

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

/// Reads the `program`th program of `source`, counted from 0.
pub fn parse(arena: &mut Arena, source: &str, program: usize) -> Result<Parsed, Vec<Diagnostic>> {
    let mut paste = Paste::new(source);
    let mut table = None;
    paste.rewrite(None, &mut |editor| {
        if let Some(at) = source.find(lexer::METADATA).map(|at| at + lexer::METADATA.len())
            && let Ok((found, len)) = Table::read(&source[at..])
        {
            table = Some(found);
            editor.replace(at..at + len, "");
        }
    });
    let outlines = outline::programs(paste.text())?;
    let programs = outlines.iter().map(|outline| paste.span(outline.range.clone())).collect();
    let outline = outlines.into_iter().nth(program).ok_or_else(|| error!("there is no such program"))?;
    let parsed = parser::parse(arena, &paste, outline.tokens, table.as_ref())?;
    Ok(Parsed { programs, ..parsed })
}
