//! Parse, rewrite, explain and run Relay, the graph IR of Apache TVM 0.19.

// Only the SIMD kernels opt back in.
#![deny(unsafe_code)]

// In dependency order: a module imports only those above it (see docs/architecture.md).
#[cfg(test)]
mod fuzz;

mod diagnostic;

mod limits;

mod tensor;

mod ir;

mod ops;

mod text;

mod infer;

mod interp;

mod samples;

mod rewrite;

mod passes;

mod backend;

mod wasm;
