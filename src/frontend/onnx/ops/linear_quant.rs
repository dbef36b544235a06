//! Conversions between real numbers and quantized integers.

use crate::diagnostic::ensure;
use crate::frontend::decompose::activation::round_to_even;
use crate::frontend::onnx::node::{Converter, Node, Output, Outputs, many, one};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType::{self, Float32, Int32, UInt8};

pub const OPS: &[Converter] = &[
    one("QuantizeLinear", quantize).ignoring(&["saturate", "precision"]),
    one("DequantizeLinear", dequantize),
    many("DynamicQuantizeLinear", |n| dynamic(n.input(0))),
];

/// The scale and the zero point, as `qnn` operators take them.
fn parameters<'a>(n: &Node<'a>) -> [Term<'a>; 2] {
    n.differs_if(n.optional(2).is_none(), "it refuses a {op} without a zero point");
    n.differs_if(n.input(1).dtype() != Float32, "it takes only a float32 scale in {op}");
    [n.input(1).convert(Float32), n.optional(2).map_or_else(|| n.number(Int32, 0.0), |zero| zero.cast(Int32))]
}

fn channel_axis(n: &Node) -> i64 {
    let (has_channels, stated) = (n.input(0).rank() > 1, n.int("axis"));
    if has_channels { stated.unwrap_or(i64::from(n.opset >= 13 || !n.input(1).is_single())) } else { 0 }
}

/// The parameters for each element, if the node has them for blocks along its axis.
fn by_block<'a>(n: &Node<'a>) -> Outputs<'a> {
    let Some(block) = n.int("block_size").filter(|&size| size > 0) else { return Ok(Vec::new()) };
    n.differs("it refuses blocks in {op}");
    let axis = channel_axis(n);
    let blocks = n.counting(DType::Int64, n.input(0).known_size(axis)?) / n.index(block);
    Ok(parameters(n).map(|values| if values.rank() == 0 { values } else { values.take(blocks, axis) }).into())
}

fn quantize<'a>(n: &Node<'a>) -> Output<'a> {
    let dtype = n.optional(2).map_or(n.dtype_or("output_dtype", UInt8), |zero| Ok(zero.dtype()))?;
    ensure!(dtype.is_int(), "it cannot quantize to {dtype}");
    let x = n.input(0).convert(Float32);
    if let [scale, zero] = by_block(n)?[..] {
        let (least, most) = dtype.finite_range();
        return Ok(((x / scale).decomposed(round_to_even)? + zero.cast(Float32))
            .clip(least, most)
            .cast(dtype));
    }
    Ok(x.call("qnn.quantize", &parameters(n), attrs![out_dtype = dtype, axis = channel_axis(n)]))
}

fn dequantize<'a>(n: &Node<'a>) -> Output<'a> {
    let x = n.input(0);
    let real = match by_block(n)?[..] {
        [scale, zero] => (x.cast(Int32) - zero).cast(Float32) * scale,
        _ => x.call("qnn.dequantize", &parameters(n), attrs![axis = channel_axis(n)]),
    };
    Ok(real.convert(n.dtype_or("output_dtype", n.input(1).dtype())?))
}

/// The uint8 values, their scale and their zero point, for a range that holds `x` and zero.
pub fn dynamic(x: Term) -> Outputs {
    let (zero, least) = (x.like(0.0), || x.apply("min"));
    let scale = (zero.with("maximum", x.apply("max")) - zero.with("minimum", least())) / 255.0;
    let zero_point = (zero - least() / scale).clip(0.0, 255.0).apply("round").cast(UInt8);
    let quantized =
        x.call("qnn.quantize", &[scale, zero_point.cast(Int32)], attrs![out_dtype = UInt8, axis = 0]);
    Ok(vec![quantized, scale, zero_point])
}
