//! Arithmetic, comparisons, logic and casts.

use crate::diagnostic::{ensure, error};
use crate::frontend::onnx::file::{AttributeValue, dtype_named, dtype_of};
use crate::frontend::onnx::node::{Converter, Node, Output, direct, one};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType;

pub const OPS: &[Converter] = &[
    direct("Abs", "abs"),
    direct("Neg", "negative"),
    direct("Sign", "sign"),
    direct("Floor", "floor"),
    direct("Ceil", "ceil"),
    direct("Sqrt", "sqrt"),
    direct("Exp", "exp"),
    direct("Log", "log"),
    direct("Erf", "erf"),
    direct("Sin", "sin"),
    direct("Cos", "cos"),
    direct("Tan", "tan"),
    direct("Asin", "asin"),
    direct("Acos", "acos"),
    direct("Atan", "atan"),
    direct("Sinh", "sinh"),
    direct("Cosh", "cosh"),
    direct("Asinh", "asinh"),
    direct("Acosh", "acosh"),
    direct("Atanh", "atanh"),
    direct("IsNaN", "isnan"),
    direct("Not", "logical_not"),
    direct("BitwiseNot", "bitwise_not"),
    direct("BitwiseAnd", "bitwise_and"),
    direct("BitwiseOr", "bitwise_or"),
    direct("BitwiseXor", "bitwise_xor"),
    direct("GreaterOrEqual", "greater_equal"),
    direct("LessOrEqual", "less_equal"),
    direct("Where", "where"),
    direct("CastLike", "cast_like").ignoring(FLOAT8_ONLY),
    one("Add", |n| binary(n, "add")),
    one("Sub", |n| binary(n, "subtract")),
    one("Mul", |n| binary(n, "multiply")),
    one("Div", |n| binary(n, "divide")),
    one("Equal", |n| binary(n, "equal")),
    one("Greater", |n| binary(n, "greater")),
    one("Less", |n| binary(n, "less")),
    one("And", |n| binary(n, "logical_and")),
    one("Or", |n| binary(n, "logical_or")),
    one("Xor", |n| binary(n, "logical_xor")),
    one("Mod", |n| binary(n, if n.flag("fmod", false) { "mod" } else { "floor_mod" })),
    one("BitShift", |n| match n.choice("direction", &["LEFT", "RIGHT"]) {
        "LEFT" => binary(n, "left_shift"),
        _ => binary(n, "right_shift"),
    }),
    one("Pow", power),
    one("Sum", |n| Ok(chain(n, "add"))),
    one("Max", |n| Ok(chain(n, "maximum"))),
    one("Min", |n| Ok(chain(n, "minimum"))),
    one("Mean", mean),
    one("Reciprocal", |n| Ok(1.0 / n.input(0))),
    one("Round", |n| Ok(round_to_even(n.input(0)))),
    one("IsInf", is_infinite),
    one("Clip", clip),
    one("Cast", cast).ignoring(FLOAT8_ONLY),
    one("Identity", |n| Ok(if n.input(0).is_tensor() { n.input(0).apply("copy") } else { n.input(0) })),
    one("Scale", |n| Ok(n.input(0) * n.float_or("scale", 1.0))),
];

const FLOAT8_ONLY: &[&str] = &["saturate", "round_mode"];

/// Before opset 7, `axis` says where the second operand's axes start among the first's.
fn aligned<'a>(n: &Node<'a>) -> Output<'a> {
    let [a, b] = n.inputs();
    let (true, Some(axis)) = (n.flag("broadcast", false), n.int("axis")) else { return Ok(b) };
    let end = a.axis(axis)? + b.rank();
    ensure!(end <= a.rank(), "{} does not fit into {} from axis {axis}", b.ty(), a.ty());
    n.differs_if(end < a.rank(), "it follows the `axis` of a broadcast only after a convolution");
    Ok(b.trailed(a.rank() - end))
}

fn binary<'a>(n: &Node<'a>, op: &str) -> Output<'a> {
    Ok(n.input(0).with(op, aligned(n)?))
}

fn chain<'a>(n: &Node<'a>, op: &str) -> Term<'a> {
    n.inputs_from(1).into_iter().fold(n.input(0), |result, next| result.with(op, next))
}

fn power<'a>(n: &Node<'a>) -> Output<'a> {
    let (base, exponent) = (n.input(0), aligned(n)?);
    let dtype = base.dtype();
    n.differs_if(!dtype.is_float(), "it takes integer powers in float32, which loses digits");
    let real = if dtype.is_float() { dtype } else { DType::Float64 };
    Ok(base.convert(real).with("power", exponent.convert(real)).convert(dtype))
}

fn mean<'a>(n: &Node<'a>) -> Output<'a> {
    let (first, all) = (n.input(0), n.inputs_from(0));
    if all.len() == 1 {
        return Ok(first);
    }
    if all.iter().any(|input| input.ty() != first.ty()) {
        n.differs("it refuses to broadcast in {op}");
        return Ok(chain(n, "add") / all.len() as f64);
    }
    let rows: Vec<_> = all.iter().map(|input| input.expand(0)).collect();
    Ok(n.concatenate(&rows, 0).reduce("mean", &[0], false))
}

/// Rounds halves down, and then up again where that gave an odd number, as TVM does for ONNX.
fn round_to_even(x: Term) -> Term {
    let down = (x - 0.5).apply("ceil");
    let is_half = 1.0 - ((x + 0.5).apply("ceil") - (x + 0.5).apply("floor"));
    down + is_half * down.with("mod", 2.0).apply("abs")
}

fn is_infinite<'a>(n: &Node<'a>) -> Output<'a> {
    let x = n.input(0);
    let left_out = [("detect_negative", "greater"), ("detect_positive", "less")];
    let left_out = left_out.into_iter().filter(|(name, _)| !n.flag(name, true));
    Ok(left_out.fold(x.apply("isinf"), |found, (_, other_sign)| found * x.with(other_sign, 0.0)))
}

fn clip<'a>(n: &Node<'a>) -> Output<'a> {
    let (x, least, most) = (n.input(0), n.optional(1), n.optional(2));
    if n.opset < 11 && least.or(most).is_none() {
        return Ok(x.clip(n.float_or("min", f64::NEG_INFINITY), n.float_or("max", f64::INFINITY)));
    }
    match (least.and_then(Term::number), most.and_then(Term::number)) {
        (Some(least), Some(most)) => return Ok(x.clip(least.min(most), most)),
        (None, None) => {}
        _ => n.differs("it drops a constant bound of {op} unless both bounds are constant"),
    }
    let raised = least.map_or(x, |least| x.with("maximum", least));
    Ok(most.map_or(raised, |most| raised.with("minimum", most)))
}

fn cast<'a>(n: &Node<'a>) -> Output<'a> {
    let dtype = match n.attribute("to") {
        Some(AttributeValue::Int(code)) => dtype_of(code),
        Some(AttributeValue::Text(name)) => dtype_named(&name),
        _ => Err(error!("the attribute `to` must name a type")),
    };
    Ok(n.input(0).set("cast", attrs![dtype = dtype?]))
}
