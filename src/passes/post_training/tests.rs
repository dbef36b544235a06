//! Runs quantized networks. What the passes print is in tests/files/ptq.

use crate::passes::testing::{after, calls, drift};
use crate::pipeline::Pipeline;
use crate::text::{self, PrintOptions};

/// A batch normalization, a residual add, a pool, a concatenation and a dense layer, on stand-in weights.
const NETWORK: &str = "
def @main(%x: Tensor[(2, 3, 6, 6), float32]) {
  %0 = nn.conv2d(%x, meta[relay.Constant][0], padding=[1, 1], channels=4, kernel_size=[3, 3]);
  %1 = nn.batch_norm(%0, meta[relay.Constant][1], meta[relay.Constant][2], meta[relay.Constant][3], meta[relay.Constant][4]);
  %2 = nn.relu(%1.0);
  %3 = nn.conv2d(%2, meta[relay.Constant][5], channels=4, kernel_size=[1, 1]);
  %4 = add(%2, nn.bias_add(%3, meta[relay.Constant][6]));
  %5 = nn.max_pool2d(%4, pool_size=[2, 2], strides=[2, 2]);
  %6 = nn.conv2d(%5, meta[relay.Constant][7], channels=2, kernel_size=[1, 1]);
  %7 = nn.batch_flatten(concatenate((%5, %6), axis=1));
  nn.dense(%7, meta[relay.Constant][8], units=16)
}";

const EVERY_LAYER: &str = "skip_conv_layers=[], skip_dense_layer=False";

fn printed(pipeline: &Pipeline) -> String {
    text::print(pipeline.last(), &PrintOptions { metadata: true, for_tvm: false }).unwrap().text
}

#[test]
fn the_stages_compose_to_the_whole() {
    for (first, partition, calibrate, realize) in [
        ("", "", "", ""),
        ("opt_level=3,", "", "calibrate_mode='percentile', weight_scale='max',", "rounding='TONEAREST',"),
        (
            "",
            "join_constant_multiply=True,",
            "nbit_input=6,",
            "round_for_shift=False, partition_conversions='enabled',",
        ),
        ("", "", "", "do_simulation=True,"),
    ] {
        let whole =
            after(NETWORK, &[&format!("Quantize({first} {partition} {calibrate} {realize} {EVERY_LAYER})")]);
        let stages = [
            format!("QuantizePrerequisites({first})"),
            format!("QuantizePartition({partition})"),
            format!("QuantizeAnnotate({EVERY_LAYER})"),
            format!("QuantizeCalibrate({calibrate})"),
            format!("QuantizeRealize({realize})"),
        ];
        assert_eq!(printed(&after(NETWORK, &stages.each_ref().map(String::as_str))), printed(&whole));
    }
}

#[test]
fn the_integer_network_stays_near_the_float_one() {
    for (options, least_sqnr) in [
        ("", 15.0),
        ("opt_level=3", 15.0),
        ("opt_level=3, calibrate_mode='percentile', weight_scale='max'", 25.0),
        ("join_constant_multiply=True, calibrate_mode='percentile', rounding='TONEAREST'", 25.0),
        ("opt_level=3, calibrate_mode='kl_divergence'", 10.0),
        ("opt_level=3, partition_conversions='enabled'", 15.0),
        ("opt_level=3, nbit_input=12, nbit_weight=12, dtype_input='int16', dtype_weight='int16'", 40.0),
    ] {
        let pipeline =
            after(NETWORK, &[&format!("Quantize({EVERY_LAYER}, wide_concatenate=True, {options})")]);
        let layers = [calls(&pipeline, "nn.conv2d"), calls(&pipeline, "nn.dense")].concat();
        assert_eq!(layers.iter().map(|layer| layer.attrs.str("out_dtype")).collect::<Vec<_>>(), ["int32"; 4]);
        let sqnr = drift(&pipeline).sqnr;
        assert!(sqnr > least_sqnr, "{options}: {sqnr} dB");
    }
}

#[test]
fn a_concatenation_that_overflows_says_so() {
    let pipeline =
        after(NETWORK, &[&format!("Quantize({EVERY_LAYER}, opt_level=3, calibrate_mode='percentile')")]);
    let mut fixes = pipeline.stages[1].remarks.iter().filter_map(|remark| remark.fix.as_ref());
    assert!(fixes.any(|fix| fix.label == "Concatenate without overflow"));
    assert!(drift(&pipeline).sqnr < 10.0);
}

/// TVM raises an exception on each of these.
#[test]
fn unusual_operands_are_quantized_too() {
    for tail in [
        "multiply(%0, %0)",
        "multiply(%0, 0.5f)",
        "add(%0, zeros(shape=[2, 1, 1], dtype=\"float32\"))",
        "nn.conv2d(%x, reshape(%0, newshape=[9, 2, 1, 1]))",
        "(%0, nn.relu(%0), %x)",
        "if (less(sum(%x), 100f)) { nn.relu(%0) } else { %x }",
        "let %y = nn.relu(%0); nn.conv2d(%y, %w)",
        "nn.conv2d((fn (%p: Tensor[(1, 2, 3, 3), float32]) { add(%p, %0) })(%x), %w)",
    ] {
        let source = format!(
            "def @main(%x: Tensor[(1, 2, 3, 3), float32], %w: Tensor[(2, 2, 1, 1), float32]) {{ %0 = nn.conv2d(%x, %w); {tail} }}"
        );
        let pass = "Quantize(skip_conv_layers=[], calibrate_mode='percentile', weight_scale='max', partition_conversions='enabled')";
        let sqnr = drift(&after(&source, &[pass])).sqnr;
        assert!(sqnr > 25.0, "{tail}: {sqnr} dB");
    }
}
