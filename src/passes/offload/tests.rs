//! Properties of the whole flow on random graphs.

use std::collections::BTreeSet;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::Index;

use super::regions::{Mark, Regions, mark_at};
use super::{PRESETS, options};
use crate::frontend::Setup;
use crate::fuzz::config;
use crate::interp::{Engine, Interpreter};
use crate::ir::{ExprId, Typed, post_order};
use crate::passes::PassCall;
use crate::pipeline::Pipeline;
use crate::tensor::Tensor;

const TARGETS: &str = "[{'name': 'a', 'ops': ['add', 'abs']}, {'name': 'b', 'ops': ['maximum']}]";

/// `A` and `B` stand for earlier values, and `V` for a new variable. The first `CALLS` are plain calls.
const FORMS: &[&str] = &[
    "add(A, B)",
    "add(B, A)",
    "abs(A)",
    "maximum(A, B)",
    "subtract(A, B)",
    "(A, B).1",
    "if (less(A, B)) { abs(A) } else { add(A, B) }",
    "(fn (V: int32) { add(V, A) })(B)",
    "match (A) { V => add(abs(V), B) }",
];
const CALLS: usize = 5;

/// A program of the first `kinds` forms. With all of them, some values are bound by `let`.
fn programs(kinds: usize) -> impl Strategy<Value = String> {
    prop::collection::vec((0..kinds, any::<[Index; 2]>(), 0..6), 1..20).prop_map(move |steps| {
        let mut text = String::from("def @main(%x: int32) {\n");
        let mut names = vec!["%x".to_string()];
        for (line, (form, operands, binding)) in steps.into_iter().enumerate() {
            let [a, b] = operands.map(|operand| &names[names.len() - 1 - operand.index(names.len().min(5))]);
            let value = FORMS[form].replace('A', a).replace('B', b).replace('V', &format!("%v{line}"));
            let (keyword, name) = if kinds > CALLS && binding == 0 {
                ("let ", format!("%l{line}"))
            } else {
                ("", format!("%{line}"))
            };
            writeln!(text, "{keyword}{name} = {value};").unwrap();
            names.push(name);
        }
        text + &format!("({}, {}) }}", names[names.len() - 1], names[names.len() / 2])
    })
}

fn after(source: &str, passes: &[&str]) -> Pipeline {
    let mut pipeline = Pipeline::load(source, &Setup::default()).unwrap();
    passes.iter().for_each(|pass| pipeline.apply(&PassCall::parse(pass).unwrap()).unwrap());
    pipeline
}

fn results(pipeline: &Pipeline, stage: usize) -> Vec<Tensor> {
    let mut interpreter = Interpreter::new(pipeline.typed(stage), &[]).unwrap();
    interpreter.run(pipeline.inputs.values().unwrap()).unwrap().flatten()
}

/// The number of nodes in each region of `@main`.
fn region_sizes(Typed { arena, module, .. }: Typed) -> Vec<usize> {
    let mut sizes: Vec<_> = Regions::find(arena, module.entry().unwrap())
        .list
        .iter()
        .map(|region| region.contents.len())
        .collect();
    sizes.retain(|&size| size > 0);
    sizes.sort();
    sizes
}

/// The same after merging by the plain rule: each region keeps the set of all regions that it must not join.
fn region_sizes_by_sets(Typed { arena, module, .. }: Typed) -> Vec<usize> {
    let main = module.entry().unwrap();
    let regions = Regions::find(arena, main);
    let mut group: Vec<_> = (0..regions.list.len()).collect();
    let mut barred = vec![BTreeSet::new(); group.len()];
    let mut done = BTreeSet::new();
    let ends = post_order(arena, &[main])
        .into_iter()
        .filter(|&id| matches!(mark_at(arena, id), Some((Mark::End, ..))));
    for region in ends.filter_map(|end| regions.of(end)).filter(|&region| done.insert(region)) {
        let feeder = |&begin: &ExprId| regions.of(arena[begin].children()[0]).map(|feeder| group[feeder]);
        let feeders: BTreeSet<_> = regions.list[region].begins.iter().filter_map(feeder).collect();
        barred[region] = feeders.iter().flat_map(|&feeder| barred[feeder].clone()).collect();
        for feeder in feeders {
            if regions.list[feeder].target != regions.list[region].target {
                barred[region].insert(feeder);
            } else if !barred[region].contains(&feeder) {
                group.iter_mut().filter(|name| **name == feeder).for_each(|name| *name = region);
                barred.iter_mut().for_each(|set| _ = set.remove(&feeder) && set.insert(region));
            }
        }
    }
    let mut sizes = vec![0; group.len()];
    group.iter().zip(&regions.list).for_each(|(&name, region)| sizes[name] += region.contents.len());
    sizes.retain(|&size| size > 0);
    sizes.sort();
    sizes
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn merging_follows_the_rule_of_sets(source in programs(CALLS)) {
        let pipeline = after(&source, &[&format!("AnnotateTarget({TARGETS})"), "MergeCompilerRegions"]);
        prop_assert_eq!(region_sizes(pipeline.typed(2)), region_sizes_by_sets(pipeline.typed(1)));
    }

    #[test]
    fn offloading_moves_every_supported_call_and_keeps_the_results(source in programs(FORMS.len()), non_calls: bool) {
        let pipeline = after(&source, &[
            "MergeComposite([('a.abs_sub', 'is_op(\"abs\")(wildcard() - wildcard())')])",
            &format!("AnnotateTarget({TARGETS}, {non_calls})"),
            "MergeCompilerRegions",
            "PartitionGraph",
            "InlineComposites",
        ]);
        prop_assert_eq!(results(&pipeline, 0), results(&pipeline, 5));
        let left = post_order(&pipeline.arena, &[pipeline.last().module.functions["main"]]);
        prop_assert!(left.iter().filter_map(|&id| pipeline.arena.op_call(id)).all(|call| call.op.is_any(&["subtract", "less"])));
    }
}

#[test]
fn presets_hold_valid_patterns_and_known_operators() {
    for preset in PRESETS {
        let passes = preset.pipeline().unwrap();
        assert_eq!(options::patterns(&passes[0].options["patterns"]).unwrap().len(), preset.patterns.len());
        assert!(preset.ops.iter().all(|op| crate::ops::find(op).is_some()), "{}", preset.name);
    }
}

#[test]
fn a_preset_does_the_same_when_it_is_spelt_out() {
    for preset in PRESETS {
        let (name, targets, patterns) =
            (preset.name.into(), preset.targets_option(), preset.patterns_option());
        assert_eq!(options::targets_option(&options::targets(&name).unwrap()), targets);
        assert_eq!(options::targets_option(&options::targets(&targets).unwrap()), targets);
        let requirements = |option| {
            Vec::from_iter(options::patterns(option).unwrap().iter().map(|named| named.needs_channel_bias))
        };
        assert_eq!(requirements(&name), requirements(&patterns));
    }
}

#[test]
fn inlined_calls_remember_their_composite() {
    let source =
        "def @main(%x: float32) { %0 = fn (%a, Composite=\"t.abs_exp\") { exp(abs(%a)) }; negative(%0(%x)) }";
    let pipeline = after(source, &["InlineComposites"]);
    let arena = &pipeline.arena;
    let calls =
        post_order(arena, &pipeline.last().module.roots()).into_iter().filter_map(|id| arena.op_call(id));
    let origins = calls.map(|call| {
        arena.origin(call.id).step.iter().flat_map(|step| &step.from).map(|&id| arena.describe(id)).collect()
    });
    let composite = "the composite t.abs_exp";
    assert_eq!(
        origins.collect::<Vec<Vec<_>>>(),
        [vec!["abs", composite], vec!["exp", composite], vec!["negative"]]
    );
}
