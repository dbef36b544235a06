//! Layers on quantized integers. Products stay in integers; the rest go through floats, as in onnxruntime.

use crate::diagnostic::{Result, ensure};
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::ops::conv::{biased, conv_attrs, convolve};
use crate::frontend::onnx::ops::matmul::{gemm_operands, matmul, matmul_by};
use crate::frontend::onnx::ops::window::Window;
use crate::frontend::onnx::ops::{activation, linear_quant, pool};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType::{Float32, Int32};

pub const OPS: &[Converter] = &[
    one("QLinearConv", |n| {
        let (x, weight) = (Quantized::at(n, 0), Quantized::at(n, 3));
        let sums = biased(integer_conv(n, x, weight)?, n.optional(8));
        Ok(requantize(n, Quantized::new(sums, x.scale * weight.scale, None), 6, 1, "None"))
    }),
    one("QLinearMatMul", linear_matmul),
    one("ConvInteger", |n| integer_conv(n, unscaled(n, 0), unscaled(n, 1))),
    one("MatMulInteger", |n| {
        let (a, b) = (unscaled(n, 0), unscaled(n, 1));
        n.differs_if(
            a.data.dtype() != b.data.dtype(),
            "it refuses a {op} of a signed and an unsigned operand",
        );
        integer_matmul(n, a, b)
    }),
];

pub const MICROSOFT: &[Converter] = &[
    one("QGemm", gemm),
    one("QLinearAdd", |n| Ok(quantize_result(n, real(n, 0) + real(n, 3), 6))),
    one("QLinearMul", |n| Ok(quantize_result(n, real(n, 0) * real(n, 3), 6))),
    one("QLinearSigmoid", |n| Ok(quantize_result(n, real(n, 0).apply("sigmoid"), 3))),
    one("QLinearLeakyRelu", |n| {
        Ok(quantize_result(n, real(n, 0).set("nn.leaky_relu", attrs![alpha = n.float_or("alpha", 0.01)]), 3))
    }),
    one("QLinearSoftmax", |n| {
        Ok(quantize_result(n, activation::softmax(n, real(n, 0), n.int("opset").unwrap_or(13))?, 3))
    }),
    one("QLinearAveragePool", |n| pooled(n, &|x| pool::average(n, x))),
    one("QLinearGlobalAveragePool", |n| pooled(n, &|x| Ok(pool::global_average(x)))),
    one("QLinearConcat", concatenate),
    one("MatMulIntegerToFloat", |n| {
        let [a, b] =
            [0, 1].map(|side| Quantized::new(n.input(side), n.input(2 + side), n.optional(4 + side)));
        real_matmul(n, a, b, n.optional(6))
    })
    .beyond_tvm(),
    one("DynamicQuantizeMatMul", |n| {
        let a = linear_quant::dynamic(n.input(0))?;
        let b = Quantized::new(n.input(1), n.input(2), n.optional(3));
        real_matmul(n, Quantized::new(a[0], a[1], Some(a[2])), b, n.optional(4))
    })
    .beyond_tvm(),
];

/// Integers with a float32 scale and an int32 zero point. One of those is a scalar if it has one value.
#[derive(Clone, Copy)]
pub struct Quantized<'a> {
    pub data: Term<'a>,
    pub scale: Term<'a>,
    zero_point: Term<'a>,
}

impl<'a> Quantized<'a> {
    pub fn new(data: Term<'a>, scale: Term<'a>, zero_point: Option<Term<'a>>) -> Quantized<'a> {
        let simplest = |values: Term<'a>| if values.is_single() { values.scalar() } else { values };
        let zero_point = zero_point.map_or_else(|| data.terms.number(Int32, 0.0), simplest);
        Quantized { data, scale: simplest(scale).convert(Float32), zero_point: zero_point.convert(Int32) }
    }

    /// The input at `index` and the two after it.
    fn at(n: &Node<'a>, index: usize) -> Quantized<'a> {
        Quantized::new(n.input(index), n.input(index + 1), n.optional(index + 2))
    }

    pub fn dequantize(self, axis: i64) -> Term<'a> {
        self.data.call("qnn.dequantize", &[self.scale, self.zero_point], attrs![axis = axis])
    }

    /// What follows the data and the weight in a `qnn` product.
    fn beside(self, weight: Quantized<'a>) -> [Term<'a>; 4] {
        [self.zero_point, weight.zero_point, self.scale, weight.scale]
    }
}

fn real<'a>(n: &Node<'a>, index: usize) -> Term<'a> {
    Quantized::at(n, index).dequantize(-1)
}

/// An operand of ConvInteger or MatMulInteger.
fn unscaled<'a>(n: &Node<'a>, side: usize) -> Quantized<'a> {
    Quantized::new(n.input(side), n.number(Float32, 1.0), n.optional(2 + side))
}

/// The result's scale and zero point, which are the inputs from `index` on. Its `data` only tells its dtype.
fn result_at<'a>(n: &Node<'a>, index: usize) -> Quantized<'a> {
    Quantized::new(n.optional(index + 1).unwrap_or_else(|| n.input(0)), n.input(index), n.optional(index + 1))
}

fn quantize_result<'a>(n: &Node<'a>, x: Term<'a>, index: usize) -> Term<'a> {
    let result = result_at(n, index);
    x.call("qnn.quantize", &[result.scale, result.zero_point], attrs![out_dtype = result.data.dtype()])
}

fn requantize<'a>(n: &Node<'a>, sums: Quantized<'a>, index: usize, axis: i64, rounding: &str) -> Term<'a> {
    let result = result_at(n, index);
    // Fixed point needs both scales when the model is compiled.
    if sums.scale.value().and(result.scale.value()).is_none() {
        return quantize_result(n, sums.dequantize(axis), index);
    }
    let attrs = attrs![axis = axis, rounding = rounding, out_dtype = result.data.dtype()];
    sums.data.call("qnn.requantize", &[sums.scale, sums.zero_point, result.scale, result.zero_point], attrs)
}

fn integer_conv<'a>(n: &Node<'a>, x: Quantized<'a>, weight: Quantized<'a>) -> Output<'a> {
    let mut window = Window::of_weight(n, weight.data)?.fit(x.data)?;
    n.differs_if(window.rank() != 2, "it takes only two spatial axes in {op}");
    if window.rank() > 2 {
        let centred = weight.data.cast(Int32) - weight.zero_point.trailed(window.rank() + 1);
        return convolve(n, x.data.cast(Int32) - x.zero_point, centred);
    }
    let is_line = window.rank() == 1;
    if is_line {
        window.add_first_axis();
    }
    let [data, filters] = [x.data, weight.data].map(|tensor| if is_line { tensor.expand(2) } else { tensor });
    let (data, padding) = window.padded(data, x.zero_point);
    let attrs = conv_attrs(n, &window, padding, filters.known_size(0)?).with("out_dtype", Int32);
    let sums = data.call("qnn.conv2d", &[&[filters], &x.beside(weight)[..]].concat(), attrs);
    Ok(if is_line { sums.squeeze(2) } else { sums })
}

fn dense<'a>(rows: Term<'a>, weight: Term<'a>, parameters: [Term<'a>; 4]) -> Term<'a> {
    let units = weight.dim(0).ok().and_then(|units| units.known());
    rows.call("qnn.dense", &[&[weight], &parameters[..]].concat(), attrs![units = units, out_dtype = Int32])
}

/// A vector of the left operand's parameters has one for each row.
fn by_row(values: Term) -> Term {
    if values.rank() == 1 { values.expand(1) } else { values }
}

pub fn integer_matmul<'a>(n: &Node<'a>, a: Quantized<'a>, b: Quantized<'a>) -> Output<'a> {
    let most_ranks = [0, usize::from(b.data.rank() == 2)].repeat(2);
    if a.beside(b).iter().zip(most_ranks).any(|(values, most)| values.rank() > most) {
        n.differs("it refuses a {op} that is quantized by row, or by column in a batch");
        return matmul(a.data.cast(Int32) - by_row(a.zero_point), b.data.cast(Int32) - b.zero_point, Int32);
    }
    matmul_by(a.data, b.data, &|left, right| match left.rank() {
        2 => dense(left, right, a.beside(b)),
        _ => {
            let attrs = attrs![out_dtype = Int32, transpose_b = true];
            left.call("qnn.batch_matmul", &[&[right], &a.beside(b)[..]].concat(), attrs)
        }
    })
}

fn real_matmul<'a>(n: &Node<'a>, a: Quantized<'a>, b: Quantized<'a>, bias: Option<Term<'a>>) -> Output<'a> {
    let product = integer_matmul(n, a, b)?.cast(Float32) * (by_row(a.scale) * b.scale);
    Ok(bias.map_or(product, |bias| product.convert(bias.dtype()) + bias))
}

fn linear_matmul<'a>(n: &Node<'a>) -> Output<'a> {
    let (a, b) = (Quantized::at(n, 0), Quantized::at(n, 3));
    n.differs_if(n.input(1).dtype() != Float32, "it takes only a float32 scale in {op}");
    if a.scale.rank() > 0 || b.scale.rank() > 1 {
        return Ok(quantize_result(n, real_matmul(n, a, b, None)?, 6));
    }
    Ok(requantize(n, Quantized::new(integer_matmul(n, a, b)?, a.scale * b.scale, None), 6, -1, "TONEAREST"))
}

fn gemm<'a>(n: &Node<'a>) -> Output<'a> {
    let (a, b, alpha) = (Quantized::at(n, 0), Quantized::at(n, 3), n.float_or("alpha", 1.0));
    let [rows, weight] = gemm_operands(n, a.data, b.data);
    let product = dense(rows, weight, a.beside(b));
    let (sums, scale) = (n.optional(6).map_or(product, |bias| product + bias), a.scale * b.scale);
    let scale = if alpha == 1.0 { scale } else { scale * alpha };
    if n.optional(7).is_none() {
        n.differs("it refuses a {op} that gives floats");
        return Ok(sums.cast(Float32) * scale);
    }
    Ok(requantize(n, Quantized::new(sums, scale, None), 7, -1, "TONEAREST"))
}

fn pooled<'a>(n: &Node<'a>, pool: &dyn Fn(Term<'a>) -> Result<Term<'a>>) -> Output<'a> {
    let (x, has_channels_last) = (real(n, 0), n.flag("channels_last", false));
    n.differs_if(has_channels_last, "it does not know the attribute `channels_last` of {op}");
    let channels = x.axis(if has_channels_last { -1 } else { 1 })?;
    Ok(quantize_result(n, pool(x.move_axis(channels, 1))?.move_axis(1, channels), 3))
}

fn concatenate<'a>(n: &Node<'a>) -> Output<'a> {
    let count = n.inputs_from(2).len();
    ensure!(count.is_multiple_of(3), "each operand needs a scale and a zero point");
    let parts: Vec<_> = (0..count / 3).map(|part| Quantized::at(n, 2 + 3 * part)).collect();
    let each = |pick: fn(&Quantized<'a>) -> Term<'a>| n.tuple(&parts.iter().map(pick).collect::<Vec<_>>());
    let result = result_at(n, 0);
    let operands = [each(|part| part.scale), each(|part| part.zero_point), result.scale, result.zero_point];
    Ok(each(|part| part.data).call(
        "qnn.concatenate",
        &operands,
        attrs![axis = n.required("axis", Node::int)?],
    ))
}
