//! Activation functions, softmax and dropout.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use crate::diagnostic::{Result, ensure};
use crate::frontend::decompose::activation::{self, SELU_ALPHA, SELU_SCALE};
use crate::frontend::emit::Emitter;
use crate::frontend::onnx::node::{Converter, Node, Output, Outputs, direct, many, one};
use crate::frontend::onnx::ops::shape::as_matrix;
use crate::frontend::onnx::term::Term;
use crate::ir::{ExprId, attrs};
use crate::tensor::DType;

pub const OPS: &[Converter] = &[
    direct("Relu", "nn.relu"),
    direct("Sigmoid", "sigmoid"),
    direct("Tanh", "tanh"),
    one("LeakyRelu", |n| LEAKY_RELU.convert(n)),
    one("ThresholdedRelu", |n| THRESHOLDED_RELU.convert(n)),
    one("Elu", |n| ELU.convert(n)),
    one("HardSigmoid", |n| HARD_SIGMOID.convert(n)),
    one("Softplus", |n| SOFTPLUS.convert(n)),
    one("Softsign", |n| SOFTSIGN.convert(n)),
    one("ScaledTanh", |n| SCALED_TANH.convert(n)),
    one("Affine", |n| AFFINE.convert(n)),
    one("Selu", |n| {
        let (alpha, gamma) = (n.float_or("alpha", SELU_ALPHA), n.float_or("gamma", SELU_SCALE));
        n.input(0).decomposed(|b, x| activation::selu(b, x, alpha, gamma))
    }),
    one("Celu", |n| {
        let (x, alpha) = (n.input(0), n.float_or("alpha", 1.0));
        let below = alpha * ((x / alpha).apply("exp") - 1.0);
        Ok(x.like(0.0).with("maximum", x) + x.like(0.0).with("minimum", below))
    }),
    one("HardSwish", |n| Ok(n.input(0) * (n.input(0) * (1.0 / 6.0) + 0.5).clip(0.0, 1.0))),
    one("Mish", |n| n.input(0).decomposed(activation::mish)),
    one("Gelu", |n| match n.choice("approximate", &["none", "tanh"]) {
        "none" => Ok(gelu(n.input(0))),
        _ => {
            n.differs("it ignores the attribute `approximate` of {op}");
            Ok(gelu_by_tanh(n.input(0)))
        }
    }),
    one("ParametricSoftplus", |n| {
        let scaled = n.float_or("beta", 1.0) * n.input(0);
        Ok(scaled.decomposed(activation::softplus)? * n.float_or("alpha", 1.0))
    }),
    one("Shrink", shrink),
    one("PRelu", prelu),
    one("Softmax", |n| softmax(n, n.input(0), n.opset)),
    one("LogSoftmax", |n| Ok(softmax(n, n.input(0), n.opset)?.apply("log"))),
    one("Hardmax", |n| along_axis(n, n.input(0), n.opset, hardmax)),
    many("Dropout", dropout).ignoring(&["is_test", "seed"]),
];

pub const MICROSOFT: &[Converter] = &[
    one("BiasGelu", |n| Ok(gelu(n.input(0) + n.input(1)))),
    one("FastGelu", |n| Ok(gelu_by_tanh(n.optional(1).map_or(n.input(0), |bias| n.input(0) + bias)))),
];

/// An activation that a recurrent layer can name too.
pub struct Curve {
    pub name: &'static str,
    /// Those of `alpha` and `beta`, as far as it has them.
    pub defaults: &'static [f64],
    pub build: fn(&mut Emitter, ExprId, &[f64]) -> Result<ExprId>,
}

const fn curve(
    name: &'static str,
    defaults: &'static [f64],
    build: fn(&mut Emitter, ExprId, &[f64]) -> Result<ExprId>,
) -> Curve {
    Curve { name, defaults, build }
}

const LEAKY_RELU: Curve =
    curve("LeakyRelu", &[0.01], |b, x, p| b.call("nn.leaky_relu", &[x], attrs![alpha = p[0]]));
const THRESHOLDED_RELU: Curve = curve("ThresholdedRelu", &[1.0], |b, x, p| {
    let threshold = b.like(x, p[0]).and_then(|threshold| b.binary("full_like", x, threshold))?;
    let (passes, dtype) = (b.binary("greater", x, threshold)?, b.dtype(x)?);
    b.cast(passes, dtype).and_then(|mask| b.binary("multiply", x, mask))
});
const ELU: Curve = curve("Elu", &[1.0], |b, x, p| activation::elu(b, x, p[0]));
const HARD_SIGMOID: Curve =
    curve("HardSigmoid", &[0.2, 0.5], |b, x, p| affine(b, x, p).and_then(|line| b.clip(line, 0.0, 1.0)));
const SOFTPLUS: Curve = curve("Softplus", &[], |b, x, _| activation::softplus(b, x));
const SOFTSIGN: Curve = curve("Softsign", &[], |b, x, _| activation::softsign(b, x));
const SCALED_TANH: Curve = curve("ScaledTanh", &[1.0, 1.0], |b, x, p| {
    let curved = b.before("multiply", p[1], x).and_then(|scaled| b.unary("tanh", scaled))?;
    b.before("multiply", p[0], curved)
});
const AFFINE: Curve = curve("Affine", &[1.0, 0.0], affine);

pub const CURVES: &[Curve] = &[
    curve("Relu", &[], |b, x, _| b.unary("nn.relu", x)),
    curve("Sigmoid", &[], |b, x, _| b.unary("sigmoid", x)),
    curve("Tanh", &[], |b, x, _| b.unary("tanh", x)),
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    HARD_SIGMOID,
    SOFTPLUS,
    SOFTSIGN,
    SCALED_TANH,
    AFFINE,
];

impl Curve {
    fn convert<'a>(&self, n: &Node<'a>) -> Output<'a> {
        let named = ["alpha", "beta"].into_iter().zip(self.defaults);
        let parameters: Vec<_> = named.map(|(name, &default)| n.float_or(name, default)).collect();
        n.input(0).decomposed(|b, x| (self.build)(b, x, &parameters))
    }
}

fn affine(b: &mut Emitter, x: ExprId, parameters: &[f64]) -> Result<ExprId> {
    let (slope, offset) = (b.like(x, parameters[0])?, b.like(x, parameters[1])?);
    b.binary("multiply", x, slope).and_then(|scaled| b.binary("add", scaled, offset))
}

/// TVM spells both forms of GELU otherwise for ONNX than for PyTorch, and patterns go by the spelling.
fn gelu(x: Term) -> Term {
    0.5 * x * (1.0 + (x / SQRT_2).apply("erf"))
}

fn gelu_by_tanh(x: Term) -> Term {
    const CUBIC_FACTOR: f64 = 0.044715;
    let inner = FRAC_2_PI.sqrt() * x + CUBIC_FACTOR * FRAC_2_PI.sqrt() * x.with("power", 3.0);
    0.5 * x * (1.0 + inner.apply("tanh"))
}

fn shrink<'a>(n: &Node<'a>) -> Output<'a> {
    let (x, limit, bias) = (n.input(0), n.float_or("lambd", 0.5), n.float_or("bias", 0.0));
    let zeros = x.apply("zeros_like");
    let above = x.with("greater", limit).choose(x - bias, zeros);
    if x.dtype().finite_range().0 == 0.0 {
        return Ok(above);
    }
    Ok(x.with("less", -limit).choose(x + bias, zeros) + above)
}

fn prelu<'a>(n: &Node<'a>) -> Output<'a> {
    let [x, mut slope] = n.inputs();
    if n.opset < 7 && slope.rank() == 1 && !slope.is_single() && x.rank() > 2 {
        n.differs("before opset 7 the slopes of {op} go by channel, but it aligns them with the last axis");
        slope = slope.trailed(x.rank() - 2);
    }
    let slopes = slope.with("broadcast_to_like", x).reshape(&[-1]);
    Ok(x.reshape(&[-1]).call("nn.prelu", &[slopes], attrs![axis = 0]).reshape_to(x.sizes(..)))
}

/// Before opset 13, `axis` stands for itself and all later axes together.
fn along_axis<'a>(n: &Node<'a>, x: Term<'a>, opset: i64, apply: fn(Term, usize) -> Term) -> Output<'a> {
    let axis = x.axis(n.axis(if opset < 13 { 1 } else { -1 }))?;
    if opset >= 13 || axis + 1 == x.rank() {
        return Ok(apply(x, axis));
    }
    Ok(apply(as_matrix(x, axis), 1).reshape_to(x.sizes(..)))
}

pub fn softmax<'a>(n: &Node<'a>, x: Term<'a>, opset: i64) -> Output<'a> {
    along_axis(n, x, opset, |x, axis| x.set("nn.softmax", attrs![axis = axis]))
}

fn hardmax(x: Term, axis: usize) -> Term {
    let operands = [x.like(1.0), x.like(0.0), x.sizes(axis..=axis).scalar()];
    x.reduce("argmax", &[axis as i64], false).call(
        "dyn.one_hot",
        &operands,
        attrs![axis = axis, dtype = x.dtype()],
    )
}

fn dropout<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = n.input(0);
    let rate = n.optional(1).map_or(n.float("ratio").or(Some(0.5)), Term::number);
    let trains = n.optional(2).is_some_and(|trains| trains.number() != Some(0.0));
    ensure!(
        !trains || rate == Some(0.0),
        "its training mode is not supported; export the model for inference"
    );
    n.differs_if(n.optional(1).is_some(), "it refuses a {op} whose ratio is an input");
    let kept = x.set("nn.dropout", attrs![rate = rate.unwrap_or(0.5)]).field(0);
    if !n.has_output(1) {
        return Ok(vec![kept]);
    }
    let mask = x.apply("ones_like");
    Ok(vec![kept, if n.opset < 10 { mask } else { mask.cast(DType::Bool) }])
}
