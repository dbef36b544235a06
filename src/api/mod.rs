//! The public Rust API. The public JavaScript calls are thin wrappers of it.

mod error;
mod program;
mod tensor;

pub use error::{Diagnostic, Error};
pub use program::{Backend, Input, Program};
pub use tensor::Tensor;

use crate::document::Document;
use crate::import;
use crate::ir::Arena;
use crate::passes::{PassCall, Pipeline, Setup};
use crate::tensor::formats::NamedTensors;
use crate::text::{self, PrintOptions};

/// The typed module after `passes`, as TVM prints it, then `#[metadata]` if it has constants.
///
/// A pass is spelt as in Python: `"FoldConstant"` or `"FuseOps(fuse_opt_level=2)"`.
pub fn optimize(source: &str, passes: &[&str]) -> Result<String, Error> {
    optimize_document(&Document::new(source.into()), &parse_passes(passes)?)
}

/// Applies `passes` and makes the result ready to run.
pub fn prepare(source: &str, passes: &[&str], backend: Backend) -> Result<Program, Error> {
    Program::new(Document::new(source.into()), &parse_passes(passes)?, backend)
}

fn parse_passes(passes: &[&str]) -> Result<Vec<PassCall>, Error> {
    passes.iter().map(|pass| PassCall::parse(pass).map_err(Error::unplaced)).collect()
}

pub(crate) fn compile(document: &Document, setup: &Setup, passes: &[PassCall]) -> Result<Pipeline, Error> {
    let locate = |causes| Error::in_document(document, causes);
    let mut pipeline = Pipeline::load(document.text(), setup).map_err(locate)?;
    pipeline.apply_all(passes).map_err(locate)?;
    Ok(pipeline)
}

pub(crate) fn optimize_document(document: &Document, passes: &[PassCall]) -> Result<String, Error> {
    print(document, &compile(document, &Setup::default(), passes)?)
}

/// Relay text for a TorchScript graph, with `params` as constants.
pub(crate) fn import_document(graph: &Document, params: NamedTensors) -> Result<String, Error> {
    let mut arena = Arena::default();
    let parsed = import::import(&mut arena, graph.text(), &params.into_iter().collect());
    let pipeline = parsed.and_then(|parsed| Pipeline::from_parsed(arena, parsed, &Setup::default()));
    print(graph, &pipeline.map_err(|causes| Error::in_document(graph, causes))?)
}

fn print(document: &Document, pipeline: &Pipeline) -> Result<String, Error> {
    let printed = text::print(pipeline.last(), &PrintOptions { metadata: true, for_tvm: false });
    Ok(printed.map_err(|cause| Error::in_document(document, vec![cause]))?.text)
}
