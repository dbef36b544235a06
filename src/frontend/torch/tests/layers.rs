//! Layers that are built from many operators, against what PyTorch gives.

use super::one_call::{assert_close, call, floats, results, wave};
use crate::tensor::{DType, Tensor};

/// Each tensor's seed is its position.
fn waves(shapes: &[&[usize]]) -> Vec<Tensor> {
    shapes.iter().enumerate().map(|(seed, shape)| wave(shape, seed)).collect()
}

#[test]
fn an_lstm_projects_in_both_directions() {
    let direction: &[&[usize]] = &[&[8, 2], &[8, 1], &[8], &[8], &[1, 2]];
    let tensors = waves(&[&[&[1, 3, 2][..], &[2, 1, 1], &[2, 1, 2]], direction, direction].concat());
    let found = call(
        "aten::lstm(%0, [%1 %2], [%3 %4 %5 %6 %7 %8 %9 %10 %11 %12], True, 1, 0., False, True, True)",
        &tensors,
    );
    assert_eq!(found[0].shape(), [1, 3, 2]);
    assert_close(&found[0], &[0.0429837, -0.0575058, 0.0283998, -0.0631124, -0.546688, 0.000606993]);
    assert_close(&found[2], &[0.608744, -1.01935, 0.302263, -0.0354457]);
}

#[test]
fn layers_of_a_gru_and_of_a_plain_rnn_feed_one_another() {
    for (op, rows, wanted) in [
        ("gru", 6, [0.361778, 0.382692, 0.0239366, 0.408612]),
        ("rnn_tanh", 2, [0.796559, 0.37597, -0.920599, -0.0848836]),
    ] {
        let tensors = waves(&[&[2, 1, 3], &[2, 1, 2], &[rows, 3], &[rows, 2], &[rows, 2], &[rows, 2]]);
        let text = format!("aten::{op}(%0, %1, [%2 %3 %4 %5], False, 2, 0., False, False, False)");
        assert_close(&call(&text, &tensors)[1], &wanted);
    }
}

#[test]
fn a_fused_encoder_layer_does_not_attend_to_padding() {
    let mut tensors = waves(&[&[1, 2, 4], &[12, 4], &[12], &[4, 4], &[4], &[4], &[3, 4], &[3], &[4, 3]]);
    tensors.push(Tensor::from_ints(DType::Bool, &[1, 2], &[0, 1]).unwrap());
    let text = "aten::_transformer_encoder_layer_fwd(%0, 4, 2, %1, %2, %3, %4, True, True, 1e-05, %4, %5, %5, %4, %6, %7, %8, %4, %9, 1)";
    assert_close(
        &call(text, &tensors)[0],
        &[0.721248, -4.43572, 3.97952, -1.50818, 0.171086, -6.5276, 3.16131, -1.43441],
    );
}

#[test]
fn grids() {
    let tensors = waves(&[&[1, 1, 2, 3], &[1, 1, 2, 2], &[1, 2, 3]]);
    assert_close(&call("aten::grid_sampler(%0, %1, 0, 1, False)", &tensors)[0], &[-0.958924, 0.855828]);
    assert_close(
        &call("aten::affine_grid_generator(%2, [1 1 1 2], False)", &tensors)[0],
        &[-1.21145, 1.13645, -0.302154, 0.177524],
    );
    let found = call(r#"aten::meshgrid([%0 %1], "xy")"#, &[floats(&[2], &[1.0, 2.0]), floats(&[], &[5.0])]);
    assert_eq!(format!("{found:?}"), "[float32(1, 2) [1, 2], float32(1, 2) [5, 5]]");
}

#[test]
fn a_dynamic_linear_layer_quantizes_by_the_range_of_its_operand() {
    let graph = r#"graph(%self : __torch__.Net, %x : Tensor):
      %packed : __torch__.Packed = prim::GetAttr[name="fc"](%self)
      %reduces : bool = prim::Constant[value=1]()
      %y : Tensor = quantized::linear_dynamic(%x, %packed, %reduces)
      return (%y)"#;
    let params = |x| {
        let weight = Tensor::from_ints(DType::Int8, &[1, 3], &[2, 4, -8]).unwrap();
        let [scale, zero_point, bias] = [0.5, 0.0, 1.0].map(|value| floats(&[1], &[value]));
        let names =
            ["x", "fc.weight", "fc.weight_scale", "fc.weight_zero_point", "fc.bias"].map(String::from);
        names.into_iter().zip([floats(&[1, 3], x), weight, scale, zero_point, bias]).collect()
    };
    // The range is 127 wide, so the steps are whole and 2.3 counts as 2.
    assert_close(&results(graph, params(&[100.0, -27.0, 2.3]))[0], &[39.0]);
    assert_close(&results(graph, params(&[0.0; 3]))[0], &[1.0]);
}
