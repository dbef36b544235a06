//! Seeded values for inputs and for constants that a paste lacks, chosen to suit their use.

mod inputs;
mod roles;
mod sample;

pub use inputs::{Input, Inputs};
pub use roles::Uses;
pub use sample::{Sample, Source};
