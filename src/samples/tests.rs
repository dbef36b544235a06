use std::fmt::Write;

use crate::frontend::Setup;
use crate::interp::{Engine, Interpreter};
use crate::pipeline::Pipeline;
use crate::tensor::Tensor;

fn run(source: &str) -> Tensor {
    let pipeline = Pipeline::load(source, &Setup::default()).unwrap();
    let result = Interpreter::new(pipeline.last(), &[]).unwrap().run(pipeline.inputs.values().unwrap());
    result.unwrap().flatten().remove(0)
}

/// Twenty copies of `layer`, in which `$in` is the input and each `$c` a new missing constant.
fn twenty_layers(dtype: &str, layer: &str) -> String {
    let mut body = String::new();
    for index in 0..20 {
        writeln!(body, "let %x{} = {};", index + 1, layer.replace("$in", &format!("%x{index}"))).unwrap();
    }
    let mut pieces = body.split("$c");
    let mut source = format!("def @main(%x0: Tensor[(1, 16, 6, 6), {dtype}]) {{\n{}", pieces.next().unwrap());
    for (index, piece) in pieces.enumerate() {
        write!(source, "meta[relay.Constant][{index}]{piece}").unwrap();
    }
    source + "%x20\n}"
}

fn deviation(tensor: &Tensor) -> f64 {
    let mean = tensor.floats().sum::<f64>() / tensor.len() as f64;
    (tensor.floats().map(|value| (value - mean).powi(2)).sum::<f64>() / tensor.len() as f64).sqrt()
}

const WINDOW: &str = "padding=[1, 1, 1, 1], channels=16, kernel_size=[3, 3]";

#[test]
fn float_layers_neither_explode_nor_vanish() {
    for layer in [
        format!("nn.conv2d($in, $c, {WINDOW})"),
        format!("nn.relu(nn.batch_norm(nn.conv2d($in, $c, {WINDOW}), $c, $c, $c, $c).0)"),
        format!("nn.relu(add(nn.bias_add(nn.conv2d($in, $c, {WINDOW}), $c), $in))"),
    ] {
        let spread = deviation(&run(&twenty_layers("float32", &layer)));
        assert!((0.02..20.0).contains(&spread), "{spread} after {layer}");
    }
}

#[test]
fn quantized_layers_neither_saturate_nor_vanish() {
    let per_channel = "$c /* ty=Tensor[(16), float32] */";
    for scale in ["0.0004f", "0.0001f", per_channel] {
        let weight = "$c /* ty=Tensor[(16, 16, 3, 3), int8] */";
        let conv = format!("qnn.conv2d($in, {weight}, 0, 0, 0.05f, 0.01f, {WINDOW}, out_dtype=\"int32\")");
        let layer = format!(
            "qnn.requantize(nn.bias_add({conv}, $c), {scale}, 0, 0.05f, 0, axis=1, out_dtype=\"int8\")"
        );
        let result = run(&twenty_layers("int8", &layer));
        let saturated = result.ints().filter(|value| value.abs() >= 127).count();
        assert!(deviation(&result) > 3.0 && saturated < result.len() / 10, "{result:?} with {scale}");
    }
}

#[test]
fn indices_and_variances_are_in_range() {
    let result = run("def @main(%table: Tensor[(5, 3), float32], %rows: Tensor[(200, 3), int64], %v: Tensor[(3), float32]) {
        divide(gather(%table, %rows, axis=0), sqrt(add(%v, 1e-05f)))
    }");
    assert!(result.floats().all(|value| value.abs() < 2.0), "{result:?}");
}
