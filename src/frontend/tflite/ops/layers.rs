//! Convolutions and matrix products.

use super::image::{WindowAxis, window_axes};
use crate::diagnostic::{Result, bail, ensure, error};
use crate::frontend::emit::tensor_type;
use crate::frontend::tflite::call::{Builtin, Call};
use crate::frontend::tflite::file::Quantization;
use crate::frontend::tflite::quantized::product_args;
use crate::ir::{Attrs, ExprId, attrs};
use crate::ops::tensor::broadcast;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Builtin] = &[
    Builtin::new("CONV_2D", "nn.conv2d qnn.conv2d", conv).in_integers(),
    Builtin::new("DEPTHWISE_CONV_2D", "nn.conv2d qnn.conv2d", depthwise_conv).in_integers(),
    Builtin::new("TRANSPOSE_CONV", "nn.conv2d_transpose qnn.conv2d_transpose", transpose_conv).in_integers(),
    Builtin::new("FULLY_CONNECTED", "nn.dense qnn.dense", fully_connected).in_integers(),
    Builtin::new("BATCH_MATMUL", "nn.batch_matmul qnn.batch_matmul", batch_matmul).in_integers(),
];

const WEIGHT: usize = 1;

/// A product of data and weights: in integers if both and the result are quantized, and otherwise in floats.
struct Product<'q> {
    data: ExprId,
    /// Those of the data, the weights and the result.
    integers: Option<[&'q Quantization; 3]>,
}

impl<'q> Product<'q> {
    fn new(c: &mut Call<'_, 'q>, operand: usize) -> Result<Product<'q>> {
        Product::choosing(c, operand, true)
    }

    fn choosing(c: &mut Call<'_, 'q>, operand: usize, allows_integers: bool) -> Result<Product<'q>> {
        let has_byte_weights = c.declared(WEIGHT)?.dtype()?.size() == 1;
        let integers = match (c.quantization(operand), c.quantization(WEIGHT), c.result_quantization()) {
            (Some(data), Some(weights), Some(result)) if allows_integers && has_byte_weights => {
                ensure!(
                    !data.is_per_channel(),
                    "its data has a scale for each channel, which only weights may"
                );
                Some([data, weights, result])
            }
            (None, Some(_), None) => {
                c.differs(
                    "refuses dynamic-range weights; here they are dequantized, and {} is computed in floats",
                );
                None
            }
            (None, None, None) => None,
            _ => {
                c.differs("refuses {} with these types; here it is computed in floats");
                None
            }
        };
        c.differs_if(c.declared(WEIGHT)?.type_name == "int4", "refuses int4 weights; here they are int8");
        let is_widened = c.declared(WEIGHT)?.type_name == "float16" && c.result_dtype()? == DType::Float32;
        c.differs_if(is_widened, "refuses float16 weights that no DEQUANTIZE widens");
        Ok(Product { data: if integers.is_some() { c.stored(operand)? } else { c.real(operand)? }, integers })
    }

    fn weights(&self, c: &mut Call) -> Result<ExprId> {
        if self.integers.is_some() { c.stored(WEIGHT) } else { c.real(WEIGHT) }
    }

    /// The weights, if they are constants that the product takes as they are stored.
    fn known_weights(&self, c: &Call) -> Result<Option<Tensor>> {
        let is_plain =
            c.quantization(WEIGHT).is_none() && c.declared(WEIGHT)?.dtype()? == c.b.dtype(self.data)?;
        if self.integers.is_some() || is_plain { c.known(WEIGHT) } else { Ok(None) }
    }

    /// The filters, with their first `moved` axes put last. Constants are rearranged here and now.
    fn rotated_filters(&self, c: &mut Call, moved: usize) -> Result<ExprId> {
        let axes = [0, 1, 2, 3].map(|axis| (axis + moved) % 4);
        let Some(filters) = self.known_weights(c)?.filter(|filters| filters.rank() == 4) else {
            return self.weights(c).and_then(|filters| c.b.permute(filters, &axes));
        };
        let (front, back) = filters.shape().split_at(moved);
        let (rows, columns) = (front.iter().product::<usize>(), back.iter().product::<usize>());
        let rotated =
            filters.pick_with(&[back, front].concat(), |index| index % rows * columns + index / rows)?;
        Ok(c.b.constant(rotated))
    }

    fn multiply(&self, c: &mut Call, [x, weights]: [ExprId; 2], attrs: Attrs) -> Result<ExprId> {
        let [float_op, integer_op] = c.both_forms();
        let Some([x_is, weights_are, _]) = self.integers else {
            return c.b.call(float_op, &[x, weights], attrs);
        };
        let sums = if c.result_dtype()? == DType::Int16 { DType::Int64 } else { DType::Int32 };
        let args = product_args(c.b, (x, x_is), (weights, weights_are))?;
        c.b.call(integer_op, &args, attrs.with("out_dtype", sums))
    }

    /// Adds the bias, and makes the result of the sums. `axis` is that of their channels.
    fn finish(&self, c: &mut Call, mut sums: ExprId, bias: usize, axis: i64) -> Result<ExprId> {
        if c.has(bias) {
            let values = if self.integers.is_some() { c.stored(bias)? } else { c.real(bias)? };
            let dtype = c.b.dtype(sums)?;
            c.differs_if(
                c.b.dtype(values)? != dtype,
                "refuses {} with a bias of another width than its sums",
            );
            let values = c.b.convert(values, dtype)?;
            sums =
                c.b.call("nn.bias_add", &[sums, values], attrs![axis = if axis < 0 { 1 } else { axis }])?;
        }
        let Some([data, weights, result]) = self.integers else {
            return c.activate(sums).and_then(|activated| c.store(activated));
        };
        let dtype = c.result_dtype()?;
        data.times(weights, axis).requantize(c.b, sums, result, dtype).and_then(|result| c.activate(result))
    }

    /// `filters` has the kernel's height and width first.
    fn convolve(&self, c: &mut Call, filters: ExprId, attrs: Attrs) -> Result<ExprId> {
        let ([_, height, width, _], [rows, columns, ..]) =
            (c.sizes(self.data, "data")?, c.sizes::<4>(filters, "filter")?);
        let axes = window_axes(c.options, [rows, columns])?;
        let [[top, bottom], [left, right]] = [axes[0].padding(height), axes[1].padding(width)];
        let attrs = attrs
            .with("strides", axes.map(|axis| axis.stride))
            .with("padding", [top, left, bottom, right])
            .with("dilation", axes.map(|axis| axis.dilation))
            .with("kernel_size", [rows, columns])
            .with("data_layout", "NHWC");
        c.differs_if(c.node.operands.get(2) == Some(&None), "refuses {} without a bias");
        self.multiply(c, [self.data, filters], attrs).and_then(|sums| self.finish(c, sums, 2, 3))
    }
}

/// `channels / by`, which must be whole.
fn ratio(channels: i64, by: i64) -> Result<i64> {
    let whole = channels.checked_div(by).filter(|ratio| *ratio > 0 && ratio * by == channels);
    whole.ok_or_else(|| error!("the channels of its data and its filter, {channels} and {by}, do not fit"))
}

fn conv(c: &mut Call) -> Result<ExprId> {
    let product = Product::new(c, 0)?;
    let filters = product.rotated_filters(c, 1)?;
    let ([.., depth], [.., filter_depth, channels]) =
        (c.sizes::<4>(product.data, "data")?, c.sizes::<4>(filters, "filter")?);
    let groups = ratio(depth, filter_depth)?;
    product.convolve(c, filters, attrs![groups = groups, channels = channels, kernel_layout = "HWIO"])
}

fn depthwise_conv(c: &mut Call) -> Result<ExprId> {
    let product = Product::new(c, 0)?;
    let [.., depth] = c.sizes::<4>(product.data, "data")?;
    let [1, rows, columns, channels] = c.declared(WEIGHT)?.shape[..] else {
        bail!("its filter must have the shape (1, height, width, channels)")
    };
    let shape = [rows, columns, depth, ratio(channels, depth)?];
    let filters = match product.known_weights(c)? {
        Some(filters) => c.b.constant(filters.reshape(&shape.map(|size| size as usize))?),
        None => product.weights(c).and_then(|filters| c.b.reshape(filters, &shape))?,
    };
    let layout = if depth == 1 { "HWIO" } else { "HWOI" };
    product.convolve(c, filters, attrs![groups = depth, channels = channels, kernel_layout = layout])
}

fn transpose_conv(c: &mut Call) -> Result<ExprId> {
    let product = Product::new(c, 2)?;
    let filters = product.rotated_filters(c, 3)?;
    let ([_, height, width, _], [_, channels, rows, columns]) =
        (c.sizes(product.data, "data")?, c.sizes(filters, "filter")?);
    let [_, wanted_height, wanted_width, _] = c.ints(0)?[..] else {
        bail!("its output shape must have 4 sizes")
    };
    let axes = window_axes(c.options, [rows, columns])?;
    // What is cut off in front, and what is then too much behind; less than nothing if the windows end early.
    let margins = |axis: WindowAxis, size: i64, wanted: i64| {
        let [before, _] = axis.padding(wanted);
        [before, (size - 1) * axis.stride + axis.size - before - wanted]
    };
    let [[top, bottom], [left, right]] =
        [margins(axes[0], height, wanted_height), margins(axes[1], width, wanted_width)];
    c.differs_if(
        bottom < 0 || right < 0,
        "gives {} a smaller result where its windows end before the output does",
    );
    c.differs_if(c.options.str("activation") != "NONE", "ignores the activation that is fused into {}");
    let attrs = attrs![
        channels = channels,
        kernel_size = [rows, columns],
        strides = axes.map(|axis| axis.stride),
        output_padding = [(-bottom).max(0), (-right).max(0)],
        padding = [top, left, bottom.max(0), right.max(0)],
        data_layout = "NHWC",
        out_dtype = c.b.dtype(product.data)?
    ];
    let sums = product.multiply(c, [product.data, filters], attrs)?;
    product.finish(c, sums, 3, 3)
}

fn fully_connected(c: &mut Call) -> Result<ExprId> {
    ensure!(c.options.str("weights_format") != "SHUFFLED", "shuffled weights are not supported");
    let product = Product::new(c, 0)?;
    let is_per_channel = product.integers.is_some_and(|[_, weights, _]| weights.is_per_channel());
    c.differs_if(is_per_channel, "refuses {} with a scale for each channel");
    let weights = product.weights(c)?;
    let [units, depth] = c.sizes(weights, "weight")?;
    let rows = c.b.call("reshape", &[product.data], attrs![newshape = [-1, depth]])?;
    let sums = product.multiply(c, [rows, weights], attrs![units = units])?;
    let result = product.finish(c, sums, 2, -1)?;
    if !c.options.flag("keep_num_dims") {
        return Ok(result);
    }
    let mut shape = c.b.shape(product.data)?;
    shape.pop();
    shape.push(units);
    c.b.call("reshape", &[result], attrs![newshape = shape])
}

fn batch_matmul(c: &mut Call) -> Result<ExprId> {
    let has_one_scale = c.quantization(WEIGHT).is_some_and(|weights| !weights.is_per_channel());
    let is_narrow = c.declared(0)?.dtype()?.size() == 1 && c.result_dtype()? != DType::Int16;
    let product = Product::choosing(c, 0, has_one_scale && is_narrow)?;
    let sides = [product.data, product.weights(c)?];
    let shapes = [c.b.shape(sides[0])?, c.b.shape(sides[1])?];
    let [[left_batch @ .., _, _], [right_batch @ .., _, _]] = [&shapes[0][..], &shapes[1][..]] else {
        bail!("its operands must have rank 2 or more")
    };
    let batch = broadcast(&tensor_type(DType::Bool, left_batch), &tensor_type(DType::Bool, right_batch))?;
    let batch = batch.known_shape().unwrap_or_default();
    let is_constant = sides.iter().any(|&side| c.b.as_constant(side).is_some());
    c.differs_if(product.integers.is_some(), "ignores the scales and zero points of {}");
    c.differs_if(
        batch.is_empty() || batch != left_batch,
        "refuses {} of matrices, or with a first operand to broadcast",
    );
    c.differs_if(is_constant, "refuses {} with a constant operand");

    let swaps = [c.options.flag("adj_x"), !c.options.flag("adj_y")];
    let mut stack = |side: usize| {
        let (shape, mut x) = (&shapes[side], sides[side]);
        let matrix = &shape[shape.len() - 2..];
        x = c.b.broadcast(x, &[&batch, matrix].concat())?;
        if shape.len() != 3 || batch.len() != 1 {
            x = c.b.call("reshape", &[x], attrs![newshape = [&[-1], matrix].concat()])?;
        }
        if swaps[side] { c.b.permute(x, &[0, 2, 1]) } else { Ok(x) }
    };
    let stacks = [stack(0)?, stack(1)?];
    let sums = product.multiply(c, stacks, attrs![transpose_b = true])?;
    let shape = [&batch, &c.b.shape(sums)?[1..]].concat();
    let sums = c.b.call("reshape", &[sums], attrs![newshape = shape])?;
    product.finish(c, sums, 2, -1)
}
