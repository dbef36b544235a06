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
pub fn prepare(typed: Typed, watch: &[ExprId]) -> Result<Box<dyn Engine>> {
    match Lowered::new(typed, watch).and_then(Lowered::plan) {
        Some(engine) => Ok(engine),
        None => unplanned(typed, watch),
    }
}

/// Halfway to a plan. It no longer needs the module, so a caller can free that first.
pub struct Lowered(graph::Graph);

impl Lowered {
    /// `None` for a program with control flow or unknown shapes.
    pub fn new(typed: Typed, watch: &[ExprId]) -> Option<Lowered> {
        Some(Lowered(lower::lower(&flatten::flatten(typed, typed.module.entry().ok()?, watch)?)))
    }

    /// `None` for want of memory.
    pub fn plan(self) -> Option<Box<dyn Engine>> {
        Some(Box::new(engine::Runner::new(plan::Plan::new(self.0).ok()?)))
    }
}

/// For a program that has no plan: the interpreter, which hands its larger operators to the kernels one at a time.
pub fn unplanned(typed: Typed, watch: &[ExprId]) -> Result<Box<dyn Engine>> {
    Ok(Box::new(Interpreter::new(typed, watch)?.with_kernels(Box::<single::Singles>::default())))
}
