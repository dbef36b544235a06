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
use crate::frontend::Setup;
use crate::passes::PassCall;
use crate::pipeline::Pipeline;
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
    let weights =
        params.into_iter().map(|(name, tensor)| (name, crate::samples::Data::Given(tensor))).collect();
    let pipeline =
        crate::frontend::load_torchscript(&graph, &Setup { weights, ..Setup::default() }).map(Pipeline::from);
    Loaded::new(graph, pipeline)?.print()
}
