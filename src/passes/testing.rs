//! What the tests of passes share.

use super::PassCall;
use crate::debug::Difference;
use crate::frontend::Setup;
use crate::interp::{Engine, Interpreter};
use crate::ir::{OpCall, post_order};
use crate::pipeline::Pipeline;

pub fn after(source: &str, passes: &[&str]) -> Pipeline {
    let mut pipeline =
        Pipeline::load(source, &Setup::default()).unwrap_or_else(|errors| panic!("{errors:?}: {source}"));
    for pass in passes {
        pipeline
            .apply(&PassCall::parse(pass).unwrap())
            .unwrap_or_else(|errors| panic!("{errors:?}: {source}"));
    }
    pipeline
}

/// How far the results of the last stage are from those of the first.
pub fn drift(pipeline: &Pipeline) -> Difference {
    let [first, last] = [pipeline.typed(0), pipeline.last()].map(|stage| {
        Interpreter::new(stage, &[]).unwrap().run(pipeline.inputs.values().unwrap()).unwrap().flatten()
    });
    Difference::between(&first, &last).unwrap()
}

pub fn calls(pipeline: &Pipeline, op: &str) -> Vec<OpCall> {
    let nodes = post_order(&pipeline.arena, &pipeline.last().module.roots());
    nodes.into_iter().filter_map(|id| pipeline.arena.call_of(id, op)).collect()
}
