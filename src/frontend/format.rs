//! What a frontend declares, and what it gives.
//!
//! The page fetches an importer's code when it first calls it. Every source meets `recognises`, so the build leaves in
//! the first download the functions that have `recognise` in their path.

use bytes::Bytes;

use super::Setup;
use super::outline::Outline;
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::document::Document;
use crate::infer::Hints;
use crate::ir::{Arena, ExprId, Module};
use crate::tensor::formats::NamedTensors;

pub type Import = Result<Imported, Vec<Diagnostic>>;

pub struct TextFormat {
    pub recognises: fn(&str) -> bool,
    pub import: fn(&mut Arena, &Document, &Setup) -> Import,
}

pub struct ModelFormat {
    /// From the first bytes, so that a damaged file still gets this format's errors.
    pub recognises: fn(&[u8]) -> bool,
    pub outline: fn(&Bytes) -> Result<Outline>,
    /// The document is the file's outline, whose `node_span` gives the origin of each call.
    pub import: fn(&mut Arena, &Bytes, &Document, &Setup) -> Import,
}

pub struct Imported {
    pub module: Module,
    /// Free variables that stand for constants whose data the source lacks. `Setup::weights` goes by their names.
    pub missing: Vec<ExprId>,
    /// Those of `Setup::weights` that the importer has made constants itself.
    pub given: NamedTensors,
    /// Empty but for Relay text.
    pub hints: Hints,
    /// Notes and warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// Where each program of the source lies.
    pub programs: Vec<Span>,
}
