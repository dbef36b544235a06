//! The public Rust API. It converts arguments and calls a `Session`.

mod explain;
mod open;
mod program;
mod tensor;

pub use explain::{Explanation, Fix, Note, Remark, Stage, explain};
pub use open::{import_model, optimize};
pub use program::{Input, Program, prepare};
pub use tensor::Tensor;

pub use crate::backend::Backend;
pub use crate::session::{Diagnostic, Error};
