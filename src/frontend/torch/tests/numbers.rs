//! Where Relay's nearest operator means something else than PyTorch's.

use super::one_call::{assert_close, call, floats, results, wave};
use crate::tensor::{DType, Tensor};

#[test]
fn results_near_zero_keep_their_precision() {
    let values = [-80.0, -20.0, -0.75, -3e-9, 0.0, 1e-20, 0.25, 3.0, 9.0];
    type Formula = fn(f64) -> f64;
    let formulas: [(_, Formula); 6] = [
        ("expm1", f64::exp_m1),
        ("erfc", libm::erfc),
        ("elu", |x| if x > 0.0 { x } else { x.exp_m1() }),
        ("softplus", |x| x.exp().ln_1p()),
        ("log_sigmoid", |x| -(-x).exp().ln_1p()),
        ("mish", |x| x * x.exp().ln_1p().tanh()),
    ];
    for (name, formula) in formulas {
        assert_close(&call(&format!("aten::{name}(%0)"), &[floats(&[9], &values)])[0], &values.map(formula));
    }
    let values = [-1.0, -0.6, -1e-12, 0.4, 1e30, f64::INFINITY];
    assert_close(&call("aten::log1p(%0)", &[floats(&[6], &values)])[0], &values.map(f64::ln_1p));
}

#[test]
fn floats_are_divided_by_their_exact_remainder() {
    let operands = [floats(&[4], &[1.0, -1.0, 1e8, 2.0]), floats(&[4], &[0.1, 0.1, -3.0, 0.5])];
    assert_close(&call("aten::floor_divide(%0, %1)", &operands)[0], &[9.0, -10.0, -33333334.0, 4.0]);
    assert_close(&call("aten::remainder(%0, %1)", &operands)[0], &[0.1, 1.49012e-8, -2.0, 0.0]);
    assert_close(&call("aten::fmod(%0, %1)", &operands)[0], &[0.1, -0.1, 1.0, 0.0]);
    let infinity = f64::INFINITY;
    assert_close(
        &call("aten::floor_divide(%0, 0)", &operands)[0],
        &[infinity, -infinity, infinity, infinity],
    );
    assert_close(&call("aten::floordiv(1., 0.1)", &operands)[0], &[9.0]);
}

#[test]
fn defaults_follow_the_dtype() {
    let one = |dtype, value| [Tensor::from_floats(dtype, &[1], &[value]).unwrap()];
    for (dtype, value, wanted) in
        [(DType::Float64, 1e-5, 1.0), (DType::Float32, 1e-5, 0.028951), (DType::Float16, 300.0, 1.0)]
    {
        assert_close(&call("aten::rms_norm(%0, [1], None, None)", &one(dtype, value))[0], &[wanted]);
    }
    assert_close(&call("aten::nan_to_num(%0)", &one(DType::Float16, f64::INFINITY))[0], &[65504.0]);
    for (text, dtype) in [
        ("aten::full([2], 3, None)", DType::Int64),
        ("aten::full([2], 3., None)", DType::Float32),
        ("aten::any(%0)", DType::UInt8),
        ("aten::linalg_vector_norm(%0, 2, None, False, 7)", DType::Float64),
    ] {
        assert_eq!(call(text, &one(DType::UInt8, 1.0))[0].dtype(), dtype, "{text}");
    }
}

#[test]
fn a_count_of_zero_means_none() {
    for (text, shape) in [
        ("aten::topk(%0, 0, 0)", [0, 3]),
        ("aten::repeat(%0, [2 0])", [4, 0]),
        ("aten::repeat_interleave(%0, 0, 1)", [2, 0]),
        ("aten::any(%0, [])", [2, 3]),
    ] {
        assert_eq!(call(text, &[wave(&[2, 3], 0)])[0].shape(), shape, "{text}");
    }
    assert_eq!(call("aten::chunk(%0, 3)", &[wave(&[0], 0)]).len(), 3);
}

#[test]
fn a_row_that_is_wholly_masked_has_no_nan() {
    let hidden = f64::NEG_INFINITY;
    let keeps = Tensor::from_ints(DType::Bool, &[2, 2], &[0, 0, 0, 1]).unwrap();
    let adds = floats(&[2, 2], &[hidden, hidden, hidden, 0.0]);
    for mask in [keeps, adds.clone()] {
        let operands = [floats(&[2, 1], &[1.0, 2.0]), mask];
        assert_close(
            &call("aten::scaled_dot_product_attention(%0, %0, %0, %1, 0.)", &operands)[0],
            &[0.0, 2.0],
        );
    }
    assert_close(&call("aten::logsumexp(%0, [1])", &[adds])[0], &[hidden, 0.0]);
}

#[test]
fn upsampling_ignores_its_factor_where_pytorch_does() {
    let resized = |text, shape: &[usize]| call(text, &[floats(shape, &[0.0, 1.0, 2.0])]).remove(0);
    let (row, image) = (&[1, 1, 3][..], &[1, 1, 1, 3][..]);
    for (text, shape, wanted) in [
        ("aten::upsample_nearest2d(%0, None, [1. 2.2])", image, &[0.0, 0.0, 1.0, 1.0, 2.0, 2.0][..]),
        ("aten::upsample_nearest2d(%0, None, [1. 1.2])", image, &[0.0, 1.0, 2.0]),
        ("aten::upsample_nearest1d(%0, None, [2.2])", row, &[0.0, 0.0, 0.0, 1.0, 1.0, 2.0]),
        ("aten::_upsample_nearest_exact1d(%0, [2], None)", row, &[0.0, 2.0]),
        ("aten::upsample_linear1d(%0, None, False, [1.2])", row, &[0.0, 1.0, 2.0]),
        ("aten::upsample_linear1d(%0, None, False, [1.6])", row, &[0.0, 0.4375, 1.0625, 1.6875]),
        ("aten::upsample_bicubic2d(%0, None, False, [1. 1.2])", image, &[-0.0525174, 0.667969, 1.66942]),
    ] {
        assert_close(&resized(text, shape), wanted);
    }
}

#[test]
fn halves_are_quantized_to_even() {
    let x = floats(&[1, 4], &[0.25, 0.75, -0.25, 9.0]);
    let fake = call("aten::fake_quantize_per_tensor_affine(%0, 0.5, 1, 0, 7)", std::slice::from_ref(&x));
    assert_close(&fake[0], &[0.0, 1.0, 0.0, 3.0]);
    let operands = [x, floats(&[1], &[0.5]), Tensor::from_ints(DType::Int64, &[1], &[1]).unwrap()];
    let fake = call("aten::fake_quantize_per_channel_affine(%0, %1, %2, 0, -128, 127)", &operands);
    assert_close(&fake[0], &[0.0, 1.0, 0.0, 9.0]);
    assert_close(
        &call("aten::quantize_per_channel(%0, %1, %2, 0, 12)", &operands)[0],
        &[2.0, 2.0, 0.0, 19.0],
    );
}

#[test]
fn a_saved_constant_replaces_the_printed_one_and_stays_a_python_number() {
    let graph = "graph(%x : Tensor):
      %2 : Tensor = prim::Constant[value={0.333333}]()
      %y : Tensor = aten::mul(%x, %2)
      return (%y)";
    let third = Tensor::from_floats(DType::Float64, &[], &[1.0 / 3.0]).unwrap();
    let three = Tensor::from_ints(DType::Int64, &[1], &[3]).unwrap();
    let found = results(graph, [("x".into(), three), ("2".into(), third)].into());
    assert_eq!(format!("{found:?}"), "[float32(1) [1]]");
}
