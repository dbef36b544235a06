//! The public Rust API. The public JavaScript calls are thin wrappers of it.

mod error;
mod loaded;
mod program;
mod tensor;

pub use error::{Diagnostic, Error};
pub(crate) use loaded::Loaded;
pub use program::{Backend, Input, Program};
pub use tensor::Tensor;

use crate::document::Document;
use crate::import;
use crate::ir::Arena;
use crate::passes::{PassCall, Pipeline, Setup};
use crate::tensor::formats::NamedTensors;

/// The typed module after `passes`, as TVM prints it, then `#[metadata]` if it has constants.
///
/// A pass is spelt as in Python: `"FoldConstant"` or `"FuseOps(fuse_opt_level=2)"`.
pub fn optimize(source: &str, passes: &[&str]) -> Result<String, Error> {
    load(source, passes)?.print()
}

/// Applies `passes` and makes the result ready to run.
pub fn prepare(source: &str, passes: &[&str], backend: Backend) -> Result<Program, Error> {
    Program::new(&|| load(source, passes), backend)
}

fn load(source: &str, passes: &[&str]) -> Result<Loaded, Error> {
    let passes: Result<Vec<_>, _> = passes.iter().map(|pass| PassCall::parse(pass)).collect();
    let passes = passes.map_err(Error::unplaced)?;
    Loaded::read(Document::new(source.into()))?.after(&passes)
}

/// Relay text for a TorchScript graph, with `params` as constants.
pub(crate) fn import_document(graph: Document, params: NamedTensors) -> Result<String, Error> {
    let mut arena = Arena::default();
    let parsed = import::import(&mut arena, graph.text(), &params.into_iter().collect());
    let pipeline = parsed.and_then(|parsed| Pipeline::from_parsed(arena, parsed, &Setup::default()));
    Loaded::new(graph, pipeline)?.print()
}
