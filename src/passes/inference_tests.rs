//! Runs programs before and after these passes. What they print is in tests/files/layout.

use std::fmt::Write;

use expect_test::expect;

use crate::passes::testing::{after, calls, drift};
use crate::rewrite::RemarkKind;

/// `tail` uses `%c`, the result of a convolution, which has the shape (2, 4, 3, 5).
fn after_convolution(tail: &str) -> String {
    format!(
        "def @main(%x: Tensor[(2, 2, 3, 5), float32], %w: Tensor[(4, 2, 1, 1), float32], %v: Tensor[(4), float32],
                   %row: Tensor[(5), float32], %y: Tensor[(2, 4, 3, 5), float32]) {{
           %0 = nn.conv2d(%x, %w, channels=4, kernel_size=[1, 1]);
           {}
         }}",
        tail.replace("%c", "%0")
    )
}

const TAILS: &[&str] = &[
    "sigmoid(%c)",
    "cast_like(%c, %v)",
    "add(%c, %y)",
    "subtract(%row, %c)",
    "nn.bias_add(%c, %v)",
    "divide(%c, max(%c, axis=[1], keepdims=True))",
    "nn.softmax(%c, axis=1)",
    "nn.prelu(%c, %v)",
    "nn.dropout(%c).0",
    "nn.batch_norm(%c, %v, %v, %v, abs(%v)).0",
    "nn.layer_norm(%c, %row, %row)",
    "nn.l2_normalize(%c, eps=0.1f, axis=[2, -1])",
    "nn.avg_pool2d(%c, pool_size=[2, 3])",
    "nn.adaptive_max_pool2d(%c, output_size=[2, 2])",
    "nn.upsampling(%c, scale_h=2f, scale_w=2f)",
    "image.resize2d(%c, size=[4, 4])",
    "nn.pad(%c, 1f, pad_width=[[0, 0], [0, 0], [1, 0], [0, 2]])",
    "nn.pad(%c, 1f, pad_width=[[0, 0], [1, 1], [0, 0], [0, 0]])",
    "sum(%c, axis=[1])",
    "sum(%c, axis=[2], exclude=True)",
    "min(%c, axis=[2], exclude=True, keepdims=True)",
    "sum(%c)",
    "argmax(%c, axis=[1])",
    "variance(%c, mean(%c, axis=[1], keepdims=True), axis=[1])",
    "topk(%c, k=2, axis=3, ret_type=\"values\")",
    "transpose(%c, axes=[0, 2, 1, -1])",
    "squeeze(nn.global_avg_pool2d(%c))",
    "concatenate((%c, %c), axis=1)",
    "concatenate((%c, %y), axis=-1)",
    "split(%c, indices_or_sections=2, axis=1)",
    "split(%c, indices_or_sections=[2], axis=1)",
    "split(%c, indices_or_sections=[1], axis=1)",
    "strided_slice(%c, begin=[0, 2, 1], end=[2, 4, 3], strides=[1, 1, 1])",
    "strided_slice(%c, begin=[1], end=[4], strides=[2], axes=[1])",
    "strided_slice(%c, begin=[0, 2], end=[1, 2], slice_mode=\"size\")",
    "slice_like(%c, nn.max_pool2d(%c, pool_size=[2, 2]), axes=[2, 3])",
    "qnn.requantize(cast(%c, dtype=\"int32\"), 0.5f, 0, 0.25f, 1, out_dtype=\"int8\")",
    "qnn.avg_pool2d(cast(%c, dtype=\"int8\"), 1f, 0, 1f, 0, pool_size=[2, 2])",
    "qnn.concatenate((cast(%c, dtype=\"int8\"),), (1f,), (0,), 0.5f, 0, axis=1)",
    "fixed_point_multiply_per_axis(cast(%c, dtype=\"int32\"), full(1900000000, shape=[4], dtype=\"int32\"), \
     ones(shape=[4], dtype=\"int32\"), ones(shape=[4], dtype=\"int32\"), is_lshift_required=True, axes=[1])",
];

#[test]
fn converting_layouts_keeps_the_results() {
    let layouts = [["NHWC", "default"], ["HWNC", "default"], ["NCHW2c", "OIHW2i2o"]];
    let mut stuck = String::new();
    for tail in TAILS {
        let mut names = Vec::new();
        for layout in layouts {
            let pipeline =
                after(&after_convolution(tail), &[&format!("ConvertLayout({{'nn.conv2d': {layout:?}}})")]);
            assert!(drift(&pipeline).within_rounding, "{tail} in {layout:?}");
            let is_convolution = |id| pipeline.arena.describe(id).contains("conv2d");
            if calls(&pipeline, "layout_transform").iter().any(|call| is_convolution(call.args[0])) {
                names.push(layout[0]);
            }
        }
        if !names.is_empty() {
            writeln!(stuck, "{tail}: {}", names.join(" ")).unwrap();
        }
    }
    // The operators that need the result of the convolution in its old layout.
    expect![[r#"
        cast_like(%c, %v): NHWC HWNC NCHW2c
        nn.softmax(%c, axis=1): NHWC HWNC NCHW2c
        nn.prelu(%c, %v): NHWC HWNC NCHW2c
        nn.batch_norm(%c, %v, %v, %v, abs(%v)).0: NCHW2c
        nn.upsampling(%c, scale_h=2f, scale_w=2f): NHWC HWNC
        image.resize2d(%c, size=[4, 4]): NCHW2c
        nn.pad(%c, 1f, pad_width=[[0, 0], [1, 1], [0, 0], [0, 0]]): NCHW2c
        sum(%c): NHWC HWNC NCHW2c
        transpose(%c, axes=[0, 2, 1, -1]): NCHW2c
        concatenate((%c, %y), axis=-1): NHWC HWNC NCHW2c
        split(%c, indices_or_sections=[1], axis=1): NCHW2c
        strided_slice(%c, begin=[1], end=[4], strides=[2], axes=[1]): NCHW2c
    "#]]
    .assert_eq(&stuck);
}

#[test]
fn spelling_out_normalizations_keeps_the_results() {
    for tail in [
        "nn.batch_norm(%c, %row, %row, %row, abs(%row), axis=-1).0",
        "nn.layer_norm(%c, %v, %v, axis=1)",
        "nn.instance_norm(%c, %v, %v)",
        "nn.group_norm(%c, %v, %v, num_groups=2)",
        "nn.l2_normalize(%c, eps=0.1f, axis=[1])",
    ] {
        let pipeline = after(&after_convolution(tail), &["SimplifyInference"]);
        assert!(calls(&pipeline, tail.split('(').next().unwrap()).is_empty(), "{tail}");
        assert!(drift(&pipeline).within_rounding, "{tail}");
    }
}

#[test]
fn folding_scales_keeps_the_results_in_any_layout() {
    for (data, weight, scale, layouts) in [
        ("1, 4, 3, 3", "4, 4, 1, 1", "4, 1, 1", ""),
        ("1, 3, 3, 4", "1, 1, 4, 4", "4", r#", data_layout="NHWC", kernel_layout="HWIO""#),
        ("1, 3, 3, 4", "1, 1, 4, 1", "1, 4", r#", groups=4, data_layout="NHWC", kernel_layout="HWOI""#),
        (
            "1, 3, 1, 1, 2",
            "3, 3, 1, 1, 2, 2",
            "3, 1, 1, 2",
            r#", data_layout="NCHW2c", kernel_layout="OIHW2i2o""#,
        ),
    ] {
        let source = format!(
            "def @main(%x: Tensor[({data}), float32], %w: Tensor[({weight}), float32], %s: Tensor[({scale}), float32]) {{
               %0 = nn.conv2d(subtract(%s, multiply(%x, %s)), %w{layouts});
               multiply(nn.leaky_relu(add(%0, %s), alpha=0.1f), 3f)
             }}"
        );
        let pipeline = after(&source, &["FoldScaleAxis"]);
        let folds = pipeline.stages[1].remarks.iter().filter(|remark| remark.kind == RemarkKind::Applied);
        assert_eq!(folds.count(), 2, "{source}");
        assert!(drift(&pipeline).within_rounding, "{source}");
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    const LENGTH: usize = 10_000;
    let chain: String = (0..LENGTH).map(|index| format!("%{} = nn.relu(%{index});", index + 1)).collect();
    let source = after_convolution(&format!("{chain} multiply(%{LENGTH}, 2f)"));
    let pipeline = after(&source, &["FoldScaleAxis", "ConvertLayout", "ToMixedPrecision"]);
    let counts = ["nn.relu", "layout_transform", "multiply"].map(|op| calls(&pipeline, op).len());
    assert_eq!(counts, [LENGTH, 3, 1]);
}
