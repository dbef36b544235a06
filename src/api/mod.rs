//! The public Rust API. The public JavaScript calls are thin wrappers of it.

mod error;
mod program;
mod tensor;

pub use error::{Diagnostic, Error};
pub use program::{Backend, Input, Program};
pub use tensor::Tensor;

use crate::document::Document;
use crate::passes::{PassCall, Pipeline, Setup};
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
    let pipeline = compile(document, &Setup::default(), passes)?;
    let printed = text::print(pipeline.last(), &PrintOptions { metadata: true, for_tvm: false });
    Ok(printed.map_err(|cause| Error::in_document(document, vec![cause]))?.text)
}
