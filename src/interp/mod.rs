//! The reference interpreter: the meaning of every program.

mod code;
mod engine;
mod lower;
mod machine;
mod object;

pub use engine::{Computed, Engine, Progress, REFERENCE};
pub use machine::{Interpreter, Kernels};
