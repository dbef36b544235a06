//! Whole programs: what is fused, what passes leave, and what has no plan.

use super::case::{Case, compare, compile};
use crate::backend::prepare;
use crate::interp::{Engine, Interpreter, Progress, REFERENCE};
use crate::ir::post_order;
use crate::tensor::DType::{Float32, Int8, Int32, UInt8};
use crate::tensor::Value;

fn quantized_layer(case: &mut Case, x: &str, weight_zero: i32, rounding: &str) -> String {
    let (weights, bias) = (case.ints(Int8, &[8, 8, 3, 3], -128, 127), case.ints(Int32, &[8], -999, 999));
    let (weights, bias, channels) = (case.constant(weights), case.constant(bias), case.flip().then_some(8));
    let attrs = r#"padding=[1, 1], channels=8, kernel_size=[3, 3], out_dtype="int32""#;
    let sums =
        format!("nn.bias_add(qnn.conv2d({x}, {weights}, 120, {weight_zero}, 1f, 1f, {attrs}), {bias})");
    let scales = case.scales(0.001, channels);
    case.line(format!(
        r#"qnn.requantize({sums}, {scales}, 0, 1f, 120, axis=1, rounding="{rounding}", out_dtype="uint8")"#
    ))
}

/// Two layers side by side and their sum, then one more with a shortcut around it.
fn quantized_blocks(case: &mut Case, weight_zero: i32, rounding: &str) -> String {
    let input = case.input(UInt8, &[1, 8, 6, 5]);
    let [a, b] = [0; 2].map(|_| quantized_layer(case, &input, weight_zero, rounding));
    let sum = case.line(format!("qnn.add({a}, {b}, 0.7f, 120, 0.9f, 120, 1.1f, 120)"));
    let last = quantized_layer(case, &sum, weight_zero, rounding);
    format!("clip(qnn.add({last}, {sum}, 0.3f, 120, 1.1f, 120, 1.2f, 100), a_min=100f, a_max=250f)")
}

fn float_block(case: &mut Case) -> String {
    let mut x = case.input(Float32, &[1, 4, 6, 6]);
    for _ in 0..3 {
        let weights = case.reals(&[4, 4, 3, 3], -0.3, 0.3);
        let weights = case.constant(weights);
        x = case.line(format!(
            "nn.relu(nn.conv2d({x}, {weights}, padding=[1, 1], channels=4, kernel_size=[3, 3]))"
        ));
    }
    x
}

fn without_copies(kernels: Vec<&'static str>) -> Vec<&'static str> {
    kernels.into_iter().filter(|kernel| !matches!(*kernel, "copy" | "elementwise")).collect()
}

tests! {
    fn bias_requantize_add_and_clip_join_their_layer() {
        let mut case = Case::new(1);
        let result = quantized_blocks(&mut case, 0, "UPWARD");
        let kernels = case.check(&result);
        let first_layer = kernels.iter().position(|kernel| kernel.starts_with("int")).unwrap();
        let layers = &kernels[first_layer..];
        let first_other = layers.iter().rposition(|kernel| kernel.starts_with("int")).unwrap() + 1;
        assert_eq!(without_copies(layers.to_vec()).len(), 3, "{kernels:?}");
        assert_eq!(layers[first_other..], ["copy", "copy"], "{kernels:?}");
    }

    fn canonicalized_graphs_need_no_reference() {
        for (seed, (weight_zero, rounding)) in (0..).zip([(0, "UPWARD"), (3, "UPWARD"), (0, "TONEAREST"), (-7, "TONEAREST")]) {
            for passes in [&["qnn.CanonicalizeOps"][..], &["qnn.CanonicalizeOps", "FoldConstant", "FuseOps"]] {
                let mut case = Case::new(seed);
                let result = quantized_blocks(&mut case, weight_zero, rounding);
                let kernels = case.check_after(&result, passes);
                assert!(!kernels.contains(&REFERENCE), "{weight_zero} {rounding} {passes:?}: {kernels:?}");
            }
        }
    }

    fn functions_and_lets_take_the_same_kernels() {
        let offload = [r#"AnnotateTarget(targets=[{"name": "t", "ops": ["nn.conv2d"]}])"#, "PartitionGraph"];
        for passes in [&["FuseOps"][..], &["ToANormalForm"], &offload] {
            let mut case = Case::new(2);
            let result = float_block(&mut case);
            assert_eq!(case.check_after(&result, passes), case.check(&result), "{passes:?}");
        }
    }

    fn automatic_quantization_takes_the_integer_kernels() {
        let mut case = Case::new(3);
        let result = float_block(&mut case);
        let kernels = without_copies(case.check_after(&result, &["Quantize(skip_conv_layers=[])"]));
        assert_eq!(kernels, ["quantize", "int convolution", "int convolution", "int convolution"]);
    }

    fn only_the_operator_without_a_kernel_falls_back() {
        let mut case = Case::new(4);
        let (data, weights) = (case.input(Float32, &[2, 9]), case.weights(Float32, &[5, 9]));
        let kernels = case.check_after(&format!("negative(atan(nn.dense({data}, {weights}, units=5)))"), &[]);
        assert_eq!(kernels, ["float matmul", REFERENCE, "elementwise"]);
    }

    fn unknown_shapes_and_control_flow_run_single_kernels() {
        let source = r#"def @main(%x: Tensor[(?, 40), int8], %w: Tensor[(9, 40), int8]) {
            if (True) { nn.dense(%x, %w, units=9, out_dtype="int32") } else { nn.dense(%x, %w, units=9, out_dtype="int32") }
        }"#;
        let (pipeline, mut case) = (compile(source, &[]), Case::new(5));
        let mut engine = prepare(pipeline.last(), &[]).unwrap();
        for rows in [3, 3, 7] {
            let inputs = [case.tensor(Int8, &[rows, 40]), case.tensor(Int8, &[9, 40])].map(Value::from);
            assert_eq!(compare(pipeline.last(), &inputs, source), ["int matmul"]);
            let expected = Interpreter::new(pipeline.last(), &[]).unwrap().run(inputs.to_vec());
            assert_eq!(engine.run(inputs.to_vec()), expected);
        }
    }

    fn watched_nodes_are_not_fused_away() {
        let source = r#"def @main(%x: Tensor[(1, 2, 3, 3), int8], %w: Tensor[(4, 2, 1, 1), int8]) {
            right_shift(nn.relu(nn.conv2d(%x, %w, out_dtype="int32")), 3)
        }"#;
        let (pipeline, mut case) = (compile(source, &[]), Case::new(6));
        let typed = pipeline.last();
        let mut watch = post_order(typed.arena, &typed.module.roots());
        watch.retain(|&id| typed.arena.op_call(id).is_some());
        let inputs = [case.tensor(Int8, &[1, 2, 3, 3]), case.tensor(Int8, &[4, 2, 1, 1])].map(Value::from);
        let observe = |engine: &mut dyn Engine| {
            let mut seen = Vec::new();
            engine.start(inputs.to_vec()).unwrap();
            loop {
                match engine.step().unwrap() {
                    Progress::Observed(node, value) => seen.push((node, value)),
                    Progress::Finished(_) => return seen,
                    _ => {}
                }
            }
        };
        let seen = observe(&mut *prepare(typed, &watch).unwrap());
        assert_eq!(seen.len(), 3);
        assert_eq!(seen, observe(&mut Interpreter::new(typed, &watch).unwrap()));
    }

    fn a_long_chain_needs_no_deep_stack() {
        let mut case = Case::new(7);
        let mut x = case.input(Int32, &[3]);
        for _ in 0..5000 {
            x = case.line(format!("subtract(7, multiply({x}, 3))"));
        }
        case.check(&x);
    }
}
