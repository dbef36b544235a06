//! Files of tensors: NumPy's `.npy` and `.npz`, `.safetensors`, and TVM's `.params`.

mod cursor;
mod named;
pub mod npy;
pub mod npz;
pub mod plain;
mod safetensors;
#[cfg(test)]
mod tests;
pub mod tvm;

pub use named::{Entries, NamedTensors};

use super::Tensor;
use crate::diagnostic::{Result, bail};

/// Reads any of the formats, told apart by content. The one tensor of a `.npy` file has an empty name.
pub fn entries(bytes: &[u8]) -> Result<Entries> {
    if bytes.starts_with(npy::MAGIC) {
        Ok(vec![(String::new(), Ok(npy::read(bytes)?))])
    } else if bytes.starts_with(b"PK") && !safetensors::is_one(bytes) {
        npz::read(bytes)
    } else if bytes.starts_with(&tvm::PARAMS_MAGIC.to_le_bytes()) {
        Ok(tvm::read_params(bytes)?.into_iter().map(|(name, tensor)| (name, Ok(tensor))).collect())
    } else if safetensors::is_one(bytes) {
        safetensors::read(bytes)
    } else {
        bail!("this is not a .npy, .npz, .safetensors or TVM .params file")
    }
}

/// Like `entries`, for a caller that uses them all.
pub fn read(bytes: &[u8]) -> Result<NamedTensors> {
    let named = |(name, tensor): (String, Result<Tensor>)| {
        let tensor = tensor.map_err(|cause| cause.about(format_args!("`{name}`")))?;
        Ok((name, tensor))
    };
    entries(bytes)?.into_iter().map(named).collect()
}
