//! Files of tensors: NumPy's `.npy` and `.npz`, `.safetensors`, and TVM's `.params`.

mod cursor;
pub mod npy;
pub mod npz;
pub mod plain;
mod safetensors;
#[cfg(test)]
mod tests;
pub mod tvm;
mod zip;

use super::Tensor;
use crate::diagnostic::{Result, bail};

/// Tensors with their names, in a file's order.
pub type NamedTensors = Vec<(String, Tensor)>;

/// Reads any of the formats, told apart by content. The one tensor of a `.npy` file has an empty name.
pub fn read(bytes: &[u8]) -> Result<NamedTensors> {
    if bytes.starts_with(npy::MAGIC) {
        Ok(vec![(String::new(), npy::read(bytes)?)])
    } else if bytes.starts_with(b"PK") && !safetensors::is_one(bytes) {
        npz::read(bytes)
    } else if bytes.starts_with(&tvm::PARAMS_MAGIC.to_le_bytes()) {
        tvm::read_params(bytes)
    } else if safetensors::is_one(bytes) {
        safetensors::read(bytes)
    } else {
        bail!("this is not a .npy, .npz, .safetensors or TVM .params file")
    }
}
