//! A warning that a pass imitates a miscompile of TVM's excuses only what is computed from the node that it names.

use crate::debug::{Comparison, Difference};
use crate::interp::{Engine, Interpreter};
use crate::ir::{Expr, ExprId, IdMap, IdSet, Typed, let_bindings, post_order};
use crate::passes::testing::after;
use crate::pipeline::Pipeline;

/// Whether the warnings of `stage` explain where it first parts from the stage before, and each result that differs.
pub fn explain(pipeline: &Pipeline, stage: usize, comparison: &Comparison) -> bool {
    let affected = affected(pipeline, stage);
    comparison.difference.is_some()
        && comparison.parting.iter().all(|parting| affected.contains(&parting.before.0))
        && differing_results(pipeline, stage).iter().all(|result| affected.contains(result))
}

/// The nodes of the stage before `stage` whose values may depend on one that has a warning.
fn affected(pipeline: &Pipeline, stage: usize) -> IdSet {
    let Typed { arena, module, .. } = pipeline.typed(stage - 1);
    let order = post_order(arena, &module.roots());
    let source = |&id: &ExprId| arena.origin(id).step.as_ref()?.from.first().copied();
    let warnings = pipeline.stages[stage].remarks.iter().filter(|remark| remark.is_miscompile);
    let mut affected: IdSet = warnings
        .filter_map(|remark| std::iter::successors(remark.node, source).find(|id| order.contains(id)))
        .collect();
    let let_values = IdMap::from_iter(let_bindings(arena, &order));
    let other_params: Vec<_> = order
        .iter()
        .filter(|&&id| module.entry().ok() != Some(id))
        .filter_map(|&id| arena.as_function(id))
        .flat_map(|function| function.params.clone())
        .collect();
    loop {
        let count = affected.len();
        for &id in &order {
            let global = if let Expr::Global(name) = &arena[id] { module.functions.get(name) } else { None };
            let sources = arena[id].children();
            if affected.contains(&id)
                || sources.iter().chain(let_values.get(&id)).chain(global).any(|id| affected.contains(id))
            {
                affected.insert(id);
                match arena[id] {
                    Expr::RefWrite { cell, .. } => _ = affected.insert(cell),
                    // Which function a call reaches is not always plain.
                    _ if arena.callee(id).is_some() => affected.extend(&other_params),
                    _ => {}
                }
            }
        }
        if affected.len() == count {
            return affected;
        }
    }
}

/// The nodes of the stage before `stage` that give the results which `stage` changes beyond rounding.
fn differing_results(pipeline: &Pipeline, stage: usize) -> Vec<ExprId> {
    let [before, after] = [stage - 1, stage].map(|stage| {
        let mut interpreter = Interpreter::new(pipeline.typed(stage), &[]).unwrap();
        interpreter.run(pipeline.inputs_of(stage).values().unwrap()).unwrap().flatten()
    });
    let Typed { arena, module, .. } = pipeline.typed(stage - 1);
    let body = arena.as_function(module.entry().unwrap()).unwrap().body;
    let result = |index: usize| match &arena[body] {
        Expr::Tuple(fields) if fields.len() == before.len() => fields[index],
        _ => body,
    };
    let differs = |&index: &usize| {
        !Difference::between(&before[index..=index], &after[index..=index]).unwrap().within_rounding
    };
    (0..before.len()).filter(differs).map(result).collect()
}

#[test]
fn a_warning_excuses_only_what_follows_its_node() {
    let source = "def @main(%x: Tensor[(4), float32]) {
        %wrong = cast(cast(clip(%x, a_min=0f, a_max=6f), dtype=\"int8\"), dtype=\"float32\");
        (exp(%wrong), tanh(%x))
    }";
    let mut pipeline = after(source, &["SimplifyExpr"]);
    assert_eq!(super::check_results(&pipeline), Ok(()));

    let elsewhere = crate::passes::testing::calls(&pipeline, "tanh")[0].id;
    pipeline.stages[1].remarks.iter_mut().for_each(|remark| remark.node = Some(elsewhere));
    assert!(super::check_results(&pipeline).unwrap_err().contains("SimplifyExpr"));
}
