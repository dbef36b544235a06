//! Type inference.

mod check;
mod coverage;
mod local;
mod solver;

pub use check::infer;
pub use local::local_type;
