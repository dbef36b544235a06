//! Values and messages of the `qnn` operators. The tests of qnn.CanonicalizeOps compare them with their lowerings.

use super::Multiplier;
use crate::ir::attrs;
use crate::ops::tensor::tests::check;

const ONE: &str = "float32() [1]";
const TWO: &str = "float32() [2]";
const ZERO: &str = "int32() [0]";

#[test]
fn a_multiplier_that_rounds_up_to_one_moves_its_shift() {
    assert_eq!(Multiplier::new(0.375), Multiplier { significand: 3 << 29, shift: -1 });
    assert_eq!(Multiplier::new(1.0 - 1e-12), Multiplier { significand: 1 << 30, shift: 1 });
    assert_eq!(Multiplier::new(0.0), Multiplier { significand: 0, shift: 0 });
}

#[test]
fn quantize_rounds_halves_away_from_zero_and_saturates() {
    check(
        "qnn.quantize",
        &["float32(5) [1, -1, 5, 999, NaN]", TWO, "int32() [-1]"],
        attrs![],
        "int8(5) [0, -2, 2, 127, 127]",
    );
    let per_row = ["float32(2, 1) [8, 8]", "float32(2) [1, 4]", "int32(2) [0, 100]"];
    check("qnn.quantize", &per_row, attrs![axis = 0, out_dtype = "uint8"], "uint8(2, 1) [8, 102]");
}

#[test]
fn requantize_has_two_roundings_in_each_compute_dtype() {
    for compute_dtype in ["int64", "float32", "float64"] {
        let args = ["int32(4) [1, -1, -3, 900]", ONE, ZERO, TWO, ZERO];
        let attrs = attrs![out_dtype = "int8", compute_dtype = compute_dtype];
        check("qnn.requantize", &args, attrs.clone(), "int8(4) [1, 0, -1, 127]");
        check("qnn.requantize", &args, attrs.with("rounding", "TONEAREST"), "int8(4) [1, -1, -2, 127]");
    }
}

#[test]
fn requantize_refuses_a_zero_scale_and_reports_overflow() {
    let attrs = attrs![out_dtype = "int32"];
    let refusal = "qnn.requantize: cannot go from the scale 1 to the scale 0";
    check("qnn.requantize", &["int32() [1]", ONE, ZERO, "float32() [0]", ZERO], attrs.clone(), refusal);
    let wrapped = "int32() [-2147483648]; Overflow { dtype: Int32, exact: 2147483648 }";
    check("qnn.requantize", &["int32() [1073741824]", TWO, ZERO, ONE, ZERO], attrs, wrapped);
}

#[test]
fn padding_of_a_convolution_is_the_zero_point() {
    let args = [
        "uint8(1, 1, 1, 1) [130]",
        "int8(2, 1, 1, 2) [1, 2, 3, 4]",
        "int32() [128]",
        "int32(2) [0, 1]",
        ONE,
        ONE,
    ];
    check(
        "qnn.conv2d",
        &args,
        attrs![padding = [0, 1], out_dtype = "int32"],
        "int32(1, 2, 1, 2) [4, 2, 6, 4]",
    );
}

#[test]
fn add_rounds_each_side_before_it_adds() {
    let args = ["int8(2) [1, 127]", "int8() [1]", ONE, ZERO, ONE, ZERO, TWO, "int32() [70]"];
    check("qnn.add", &args, attrs![], "int8(2) [72, 127]");
    check("qnn.subtract", &args, attrs![], "int8(2) [70, 127]");
    check("qnn.mul", &args, attrs![], "int8(2) [71, 127]");
}

#[test]
fn tables_are_indexed_by_the_signed_value() {
    check(
        "qnn.abs",
        &["int8(3) [-128, -3, 5]", ONE, "int32() [1]", ONE, "int32() [-10]"],
        attrs![],
        "int8(3) [119, -6, -6]",
    );
    check(
        "qnn.sqrt",
        &["uint8(2) [16, 255]", ONE, ZERO, "float32() [0.5]", ZERO],
        attrs![],
        "uint8(2) [8, 32]",
    );
}

#[test]
fn a_scale_must_fit_its_axis() {
    check(
        "qnn.dequantize",
        &["int8(1, 3) [1, 2, 3]", "float32(2) [1, 2]", ZERO],
        attrs![],
        "qnn.dequantize: for axis -1 of Tensor[(1, 3), int8]: `input_scale` must be Tensor[(3), float32], but is Tensor[(2), float32]",
    );
}
