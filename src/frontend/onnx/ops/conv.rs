//! Convolutions.

use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::ops::window::{Side, Window, for_rank, per_axis};
use crate::frontend::onnx::term::Term;
use crate::ir::Attrs;

pub const OPS: &[Converter] = &[
    one("Conv", |n| Ok(biased(convolve(n, n.input(0), n.input(1))?, n.optional(2)))),
    one("ConvTranspose", transposed),
];

pub fn biased<'a>(x: Term<'a>, bias: Option<Term<'a>>) -> Term<'a> {
    bias.map_or(x, |bias| x.with("nn.bias_add", bias))
}

pub fn conv_attrs(n: &Node, window: &Window, padding: Vec<i64>, channels: i64) -> Attrs {
    let attrs = window.attrs(padding).with("kernel_size", &window.kernel[..]).with("channels", channels);
    attrs.with("groups", n.int("group").unwrap_or(1))
}

pub fn convolve<'a>(n: &Node<'a>, x: Term<'a>, weight: Term<'a>) -> Output<'a> {
    let window = Window::of_weight(n, weight)?.fit(x)?;
    let op = for_rank(["nn.conv1d", "nn.conv2d", "nn.conv3d"], window.rank())?;
    let (x, padding) = window.padded(x, x.like(0.0));
    Ok(x.call(op, &[weight], conv_attrs(n, &window, padding, weight.known_size(0)?)))
}

fn transposed<'a>(n: &Node<'a>) -> Output<'a> {
    let [x, weight] = n.inputs();
    let mut window = Window::of_weight(n, weight)?;
    let rank = window.rank();
    let op = for_rank(["nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose"], rank)?;
    let extra = per_axis(n, "output_padding", rank, 0)?;
    // Some writers list the batch and the channels too.
    let listed = n.ints("output_shape").map(|sizes| if sizes.len() == rank + 2 { rank + 2 } else { rank });
    let asked = listed.map(|count| per_axis(n, "output_shape", count, 0)).transpose()?;
    if asked.is_some() || window.same.is_some() {
        n.differs_if(
            asked.is_none() && n.opset < 11,
            "before opset 11, it pads the input of {op} for `auto_pad`",
        );
        for (axis, extra) in extra.iter().enumerate() {
            let (input, stride) = (window.input_size(x, axis)?, window.strides[axis]);
            let wanted = asked.as_ref().map_or(input * stride, |sizes| sizes[sizes.len() - rank + axis]);
            let excess = (input - 1) * stride - wanted + extra + window.extent(axis);
            window.pad(axis, excess.max(0), window.same.unwrap_or(Side::Before));
            window.after[axis] += excess.min(0);
        }
    }
    let channels = weight.known_size(1)?.saturating_mul(n.int("group").unwrap_or(1));
    let attrs = conv_attrs(n, &window, window.padding(), channels).with("output_padding", extra);
    Ok(biased(x.call(op, &[weight], attrs), n.optional(2)))
}
