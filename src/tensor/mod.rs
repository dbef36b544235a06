//! Element types and dense tensors.

mod buffer;
mod dense;
mod dtype;
pub mod formats;
mod value;
mod view_only;

pub use dense::{Tensor, element_count, shape_text};
pub use dtype::DType;
pub use value::Value;
