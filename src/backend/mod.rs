//! The fast path: a program is planned once, and each run only computes.
//!
//! `flatten` inlines functions and folds constants. `lower` turns the operators into a small `graph` of layers
//! and arithmetic, with channels last. `fuse` groups the arithmetic behind the layers, `program` compiles each
//! group, `plan` packs weights and shares out memory, and `engine` runs the plan on the `kernels`.

mod engine;
mod flatten;
mod fuse;
mod graph;
mod kernels;
mod layers;
mod lower;
mod memory;
mod plan;
mod program;
mod single;
#[cfg(test)]
mod tests;

use crate::diagnostic::Result;
use crate::interp::{Engine, Interpreter};
use crate::ir::{ExprId, Typed};

/// An engine for the module's entry function, which also reports the values of the nodes in `watch`.
///
/// A program with control flow or unknown shapes has no plan. The interpreter runs it, and hands its larger
/// operators to the kernels one at a time.
pub fn prepare(typed: Typed, watch: &[ExprId]) -> Result<Box<dyn Engine>> {
    let flat = flatten::flatten(typed, typed.module.entry()?, watch);
    Ok(match flat.and_then(|flat| plan::Plan::new(lower::lower(&flat)).ok()) {
        Some(plan) => Box::new(engine::Runner::new(plan)),
        None => Box::new(Interpreter::new(typed, watch)?.with_kernels(Box::<single::Singles>::default())),
    })
}
