//! Type inference.

mod check;
mod coverage;
mod local;
mod solver;

pub use check::{infer, infer_partly};
pub use local::local_type;
