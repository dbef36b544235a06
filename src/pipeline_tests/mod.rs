//! Random pipelines on random programs: every stage type-checks, prints, parses back and keeps the results.
//!
//! "Keeps" is `verify`'s verdict. A pass may move a float32 by 1e-4 of its size plus its tensor's root mean square;
//! one that is lossy by design must keep the shapes and still run.

mod programs;

use proptest::prelude::*;
use proptest::test_runner::TestRng;

use crate::debug::{Verdict, Verify};
use crate::file_tests::assert_reads_back;
use crate::passes::{self, PassCall, Pipeline, Setup};
use programs::{pick, random_program};

/// Tried besides every pass with its defaults.
const SEQUENCES: &[&[&str]] = &[
    &["SimplifyInference", "FoldConstant", "FoldScaleAxis"],
    &["FoldConstant(fold_qnn=True)"],
    &["FuseOps(fuse_opt_level=2, max_depth=3)"],
    &["ConvertLayout({'nn.conv2d': ['NHWC', 'default']})"],
    &["ConvertLayout({'nn.conv2d': ['NHWC', 'OHWI'], 'nn.max_pool2d': ['NHWC']})"],
    &["FakeQuantizationToInteger", "qnn.CanonicalizeOps"],
    &["FakeQuantizationToInteger(use_qat=True)"],
    &["Quantize(skip_conv_layers=[])"],
    &[
        "MergeComposite([{'name': 'npu.conv_relu', 'pattern': 'is_op(\"nn.relu\")(is_op(\"nn.bias_add\")(wildcard(), wildcard()))'}])",
        "AnnotateTarget([{'name': 'npu', 'ops': ['add', 'nn.conv2d', 'nn.relu', 'split', 'concatenate', 'nn.batch_norm']}])",
        "MergeCompilerRegions",
        "PartitionGraph",
    ],
];

fn random_passes(rng: &mut TestRng) -> Vec<PassCall> {
    let singles = passes::all().map(|pass| vec![pass.name]);
    let choices: Vec<_> = singles.chain(SEQUENCES.iter().map(|sequence| sequence.to_vec())).collect();
    let count = 1 + rng.next_u32() % 4;
    (0..count).flat_map(|_| pick(rng, &choices).clone()).map(|text| PassCall::parse(text).unwrap()).collect()
}

fn check(source: &str, passes: &[PassCall]) -> Result<(), String> {
    let mut pipeline = Pipeline::load(source, &Setup::default()).map_err(|errors| format!("{errors:?}"))?;
    pipeline.apply_all(passes).map_err(|errors| errors[0].message.clone())?;
    (0..pipeline.stages.len()).for_each(|stage| assert_reads_back(pipeline.typed(stage)));
    let mut verify = Verify::default();
    let report = std::iter::repeat_with(|| verify.step(&pipeline).unwrap()).flatten().next().unwrap();
    match report.passes.iter().zip(passes).find(|(comparison, _)| comparison.verdict == Verdict::Wrong) {
        Some((wrong, pass)) => {
            Err(format!("{pass} is wrong: {:?} {:?}", wrong.explanation, wrong.difference))
        }
        None => Ok(()),
    }
}

proptest! {
    #![proptest_config(crate::fuzz::config())]

    #[test]
    fn fuzz_pipelines((source, passes) in Just(()).prop_perturb(|(), mut rng| {
        (random_program(&mut rng), random_passes(&mut rng).iter().map(PassCall::to_string).collect::<Vec<_>>())
    })) {
        let calls: Vec<_> = passes.iter().map(|text| PassCall::parse(text).unwrap()).collect();
        prop_assert_eq!(check(&source, &calls), Ok(()), "{:?} on\n{}", passes, source);
    }
}
