//! TFLite (LiteRT) model files, turned into the Relay that TVM's `from_tflite` gives.

mod call;
mod curves;
mod file;
mod importer;
mod ops;
mod outline;
mod quantized;
mod values;

use bytes::Bytes;

use super::emit::Emitter;
use super::format::{Import, Imported, ModelFormat};
use super::setup::Setup;
use crate::diagnostic::Span;
use crate::document::Document;
use crate::ir::{Arena, Module, Types};
use crate::rewrite::Builder;
use importer::Importer;

pub const FORMAT: ModelFormat = ModelFormat {
    recognises: file::recognises,
    outline: |bytes| outline::outline(&file::read(bytes)?),
    import,
};

fn import(arena: &mut Arena, bytes: &Bytes, outline: &Document, setup: &Setup) -> Import {
    let model = file::read(bytes)?;
    let b = Emitter(Builder::new(arena, Types::default(), "TFLite"));
    let (main, diagnostics) = Importer::new(b, &model, outline).run(setup)?;
    Ok(Imported {
        module: Module { functions: [("main".into(), main)].into(), type_defs: Vec::new() },
        missing: Vec::new(),
        given: Default::default(),
        hints: Default::default(),
        diagnostics,
        programs: vec![Span::new(0, outline.text().len())],
    })
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
