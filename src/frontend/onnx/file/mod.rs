//! Reads the bytes of an ONNX file. Nothing here knows what an operator means.

mod data;
mod lines;
mod model;
mod parts;
pub mod proto;

pub use data::{Files, dtype_named, dtype_of, read_sparse, read_tensor};
pub use lines::{Places, outline};
pub use model::{AttributeValue, Model, recognises};
