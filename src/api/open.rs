//! From a source to Relay text.

use crate::frontend::{self, Setup};
use crate::link::PassEntry;
use crate::passes::PassCall;
use crate::session::{Clock, Error, Session};

/// Nothing in this API is timed, and `Instant` panics in wasm.
const NO_CLOCK: Clock = || 0.0;

/// The typed module after `passes`, as TVM prints it, then `#[metadata]` if it has constants.
///
/// A pass is spelt as in Python: `"FoldConstant"` or `"FuseOps(fuse_opt_level=2)"`.
pub fn optimize(source: &str, passes: &[&str]) -> Result<String, Error> {
    after(source, &read_passes(passes)?)?.final_text()
}

/// Relay text, with `#[metadata]`, for the bytes of an ONNX or TFLite file.
///
/// `shapes` gives the sizes of inputs that the model leaves open.
pub fn import_model(file: &[u8], shapes: &[(&str, &[i64])]) -> Result<String, Error> {
    let shapes = shapes.iter().map(|(name, shape)| (name.to_string(), shape.to_vec())).collect();
    let setup = Setup { shapes, ..Setup::default() };
    let mut session = Session::open(frontend::open(file.to_vec())?, setup, NO_CLOCK);
    session.require_passes(&[])?;
    session.final_text()
}

pub(super) fn read_passes(passes: &[&str]) -> Result<Vec<PassEntry>, Error> {
    passes.iter().map(|pass| Ok(PassCall::parse(pass)?.into())).collect()
}

pub(super) fn after(source: &str, passes: &[PassEntry]) -> Result<Session, Error> {
    let mut session = Session::open(source.into(), Setup::default(), NO_CLOCK);
    session.require_passes(passes)?;
    Ok(session)
}
