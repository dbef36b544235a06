//! Layers that model formats have and Relay lacks, spelt in Relay's operators.

pub mod activation;
pub mod matmul;
pub mod norm;
pub mod recurrent;

#[cfg(test)]
mod tests;
