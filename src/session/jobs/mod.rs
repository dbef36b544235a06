//! Work that takes long. A job advances in slices of time, so that its caller can report on it and cancel it.

mod compare;
mod comparison;
mod job;
mod outcome;
mod reduce;
mod run;
mod task;
mod verify;

pub use job::{Job, Progress};
pub use outcome::Outcome;
pub use task::Task;
