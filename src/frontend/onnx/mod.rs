//! ONNX models, turned into the Relay that TVM's `from_onnx` gives with frozen parameters.

mod file;
mod fold;
mod importer;
mod node;
mod ops;
mod steps;
mod term;

use bytes::Bytes;

use super::Setup;
use super::emit::Emitter;
use super::format::{Import, Imported, ModelFormat};
use crate::diagnostic::Span;
use crate::document::Document;
use crate::ir::{Arena, Module, Types};
use crate::rewrite::Builder;
use file::Model;
use importer::Importer;

pub const FORMAT: ModelFormat = ModelFormat {
    recognises: file::recognises,
    outline: |bytes| Ok(file::outline(&Model::read(bytes)?)),
    import,
};

fn import(arena: &mut Arena, bytes: &Bytes, outline: &Document, setup: &Setup) -> Import {
    let model = Model::read(bytes)?;
    let emitter = Emitter(Builder::new(arena, Types::default(), "ONNX"));
    let importer = Importer::new(emitter, &model, outline, setup);
    let (main, diagnostics) = importer.main()?;
    Ok(Imported {
        module: Module { functions: [("main".into(), main)].into(), type_defs: Vec::new() },
        missing: Vec::new(),
        hints: Default::default(),
        given: Default::default(),
        diagnostics,
        programs: vec![Span::new(0, outline.text().len())],
    })
}

#[cfg(test)]
mod tests;
