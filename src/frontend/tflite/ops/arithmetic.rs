//! Elementwise arithmetic, comparisons and logic.

use crate::diagnostic::{Result, bail};
use crate::frontend::decompose::activation::round_to_even;
use crate::frontend::tflite::call::{Builtin, Call};
use crate::frontend::tflite::quantized;
use crate::ir::ExprId;

pub const OPS: &[Builtin] = &[
    Builtin::new("ADD", "add qnn.add", binary).in_integers(),
    Builtin::new("SUB", "subtract qnn.subtract", binary).in_integers(),
    Builtin::new("MUL", "multiply qnn.mul", binary).in_integers(),
    Builtin::new("DIV", "divide", |c| in_floats(c, "divide")).in_floats_unlike_tvm(),
    Builtin::new("ADD_N", "add", add_all).in_floats_unlike_tvm(),
    Builtin::direct("POW", "power").in_floats_unlike_tvm(),
    Builtin::direct("FLOOR_DIV", "floor_divide").in_floats_unlike_tvm(),
    Builtin::direct("FLOOR_MOD", "floor_mod").in_floats_unlike_tvm(),
    Builtin::direct("MAXIMUM", "maximum"),
    Builtin::direct("MINIMUM", "minimum"),
    Builtin::new("SQUARE", "power", |c| c.input(0).and_then(|x| square(c, x))).in_floats_unlike_tvm(),
    Builtin::new("SQUARED_DIFFERENCE", "subtract power", squared_difference).in_floats(),
    Builtin::direct("ABS", "abs").in_floats(),
    Builtin::direct("NEG", "negative").in_floats(),
    Builtin::direct("SIGN", "sign").in_floats().absent_from_tvm(),
    Builtin::direct("CEIL", "ceil").in_floats(),
    Builtin::direct("FLOOR", "floor").in_floats(),
    Builtin::new("ROUND", "round where", round).in_floats(),
    Builtin::direct("SQRT", "sqrt").in_floats(),
    Builtin::direct("RSQRT", "rsqrt").in_floats(),
    Builtin::direct("EXP", "exp").in_floats(),
    Builtin::direct("LOG", "log").in_floats(),
    Builtin::direct("SIN", "sin").in_floats(),
    Builtin::direct("COS", "cos").in_floats(),
    Builtin::new("EQUAL", "equal", compare),
    Builtin::new("NOT_EQUAL", "not_equal", compare),
    Builtin::new("LESS", "less", compare),
    Builtin::new("LESS_EQUAL", "less_equal", compare),
    Builtin::new("GREATER", "greater", compare),
    Builtin::new("GREATER_EQUAL", "greater_equal", compare),
    Builtin::direct("LOGICAL_AND", "logical_and"),
    Builtin::direct("LOGICAL_OR", "logical_or"),
    Builtin::direct("LOGICAL_NOT", "logical_not"),
    Builtin::direct("BITWISE_XOR", "bitwise_xor").absent_from_tvm(),
    Builtin::direct("RIGHT_SHIFT", "right_shift").absent_from_tvm(),
];

fn binary(c: &mut Call) -> Result<ExprId> {
    let [plain_op, quantized_op] = c.both_forms();
    match (c.quantization(0), c.quantization(1), c.result_quantization()) {
        (Some(left), Some(right), Some(result)) => {
            let (left, right) = ((c.stored(0)?, left), (c.stored(1)?, right));
            quantized::binary(c.b, quantized_op, left, right, result).and_then(|x| c.activate(x))
        }
        (None, None, None) => in_floats(c, plain_op),
        _ => bail!("its operands and its result must all have a scale, or none"),
    }
}

fn in_floats(c: &mut Call, op: &str) -> Result<ExprId> {
    c.inputs().and_then(|args| c.b.op(op, &args)).and_then(|x| c.activate(x))
}

fn add_all(c: &mut Call) -> Result<ExprId> {
    let terms = c.inputs()?;
    terms[1..].iter().try_fold(terms[0], |sum, &term| c.b.binary("add", sum, term))
}

fn square(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let is_float = c.declared(0)?.dtype()?.is_float();
    if is_float { c.b.with("power", x, 2.0) } else { c.b.binary("multiply", x, x) }
}

fn squared_difference(c: &mut Call) -> Result<ExprId> {
    c.inputs().and_then(|args| c.b.op("subtract", &args)).and_then(|difference| square(c, difference))
}

fn round(c: &mut Call) -> Result<ExprId> {
    c.differs(
        "gives a plain `round` for {}, which takes halves away from zero instead of to the even number",
    );
    c.input(0).and_then(|x| round_to_even(c.b, x))
}

fn compare(c: &mut Call) -> Result<ExprId> {
    c.sees_reals = c.quantization(0) != c.quantization(1);
    c.differs_if(c.sees_reals, "compares the stored integers in {}, although their scales differ");
    c.inputs().and_then(|args| c.b.op(c.gives, &args))
}
