//! What a file of tensors holds.

use crate::diagnostic::Result;
use crate::tensor::Tensor;

/// Tensors with their names, in a file's order.
pub type NamedTensors = Vec<(String, Tensor)>;

/// Each entry of a file, or why it cannot be read: that matters only if it is used.
pub type Entries = Vec<(String, Result<Tensor>)>;
