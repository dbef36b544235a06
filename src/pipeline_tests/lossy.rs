//! How much the passes that are lossy by design may lose in one layer.

use proptest::prelude::*;
use proptest::sample::select;

use super::programs::single_programs;
use crate::passes::testing::{after, drift};

/// float16 has 11 bits, or 66 dB, and sums and approximations take some of them.
#[test]
fn mixed_precision_keeps_50_decibels() {
    for source in single_programs()
        .iter()
        .filter(|source| !source.contains("qnn.quantize") && !source.contains("\"int8\""))
    {
        let difference = drift(&after(source, &["ToMixedPrecision"]));
        assert!(difference.sqnr >= 50.0, "{difference:?} on\n{source}");
    }
}

const LEAKY_RELU: &str = "nn.leaky_relu(%0, alpha=0.1f)";

/// On the dequantized inputs `%0` and `%1`, and the dequantized weight `%2`.
const LAYERS: &[&str] = &[
    "%0",
    "nn.relu(%0)",
    LEAKY_RELU,
    "clip(%0, a_min=-0.5f, a_max=1f)",
    "sigmoid(%0)",
    "tanh(%0)",
    "abs(%0)",
    "add(%0, %1)",
    "subtract(%0, %1)",
    "multiply(%0, %1)",
    "maximum(%0, %1)",
    "concatenate((%0, %1), axis=1)",
    "split(%0, indices_or_sections=2, axis=1).1",
    "transpose(%0, axes=[0, 2, 3, 1])",
    "mean(%0, axis=[1])",
    "nn.max_pool2d(%0, pool_size=[2, 2])",
    "nn.avg_pool2d(%0, pool_size=[2, 2])",
    "nn.global_avg_pool2d(%0)",
    "nn.pad(%0, 0f, pad_width=[[0, 0], [0, 0], [1, 0], [0, 1]])",
    "nn.relu(nn.conv2d(%0, %2, padding=[1, 0], channels=3, kernel_size=[2, 2]))",
    "nn.dense(nn.batch_flatten(nn.max_pool2d(%0, pool_size=[2, 2])), nn.batch_flatten(%2), units=3)",
];

proptest! {
    #![proptest_config(crate::fuzz::config())]

    /// An integer form rounds to the steps of its input at most once, and to those of its output at most twice.
    #[test]
    fn fuzz_fake_quantization(
        layer in select(LAYERS),
        [x, y, out] in prop::array::uniform3((0.01..0.1f64, -20..20)),
    ) {
        let [x_affine, y_affine, out_affine] = [x, y, out].map(|(scale, zero)| format!("{scale}f, {zero}"));
        let source = format!(
            "def @main(%x: Tensor[(1, 2, 3, 3), int8], %y: Tensor[(1, 2, 3, 3), int8], %w: Tensor[(3, 2, 2, 2), int8]) {{
               %0 = qnn.dequantize(%x, {x_affine});
               %1 = qnn.dequantize(%y, {y_affine});
               %2 = qnn.dequantize(%w, 0.002f, 0);
               qnn.quantize({layer}, {out_affine}, out_dtype=\"int8\")
             }}"
        );
        let pipeline = after(&source, &["FakeQuantizationToInteger(hard_fail=True)"]);
        let (error, bound) = (drift(&pipeline).largest_error, 1.0 + (x.0 / out.0).ceil());
        // TVM gets only this one wrong.
        let is_miscompiled = layer == LEAKY_RELU;
        prop_assert_eq!(pipeline.stages[1].remarks.iter().any(|remark| remark.is_miscompile), is_miscompiled);
        prop_assert!(error <= bound || is_miscompiled, "{} steps on\n{}", error, source);
    }
}
