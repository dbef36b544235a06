//! Quantization passes.

pub mod ptq;
pub mod qnn;
