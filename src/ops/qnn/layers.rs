//! Quantized convolutions, matrix products and pooling.
//!
//! A product subtracts both zero points and sums in integers. Its result has the product of the scales as its
//! scale and no zero point, so the scales play no part in computing it.

use super::convert::{IN_AND_OUT, IN_AND_OUT_ROLES};
use super::params::{
    EIGHT_BITS, Quantization, SCALE, ZERO_POINT, out_dtype, relate_param, relate_per_tensor, relate_single,
    saturate, typed,
};
use super::requantize::requantize_tensor;
use crate::diagnostic::{Result, ensure};
use crate::ir::{Dim, TensorType, Type};
use crate::ops::Role::{self, *};
use crate::ops::nn::{conv, dense, pool};
use crate::ops::{Class, EvalCall, Fusion, OpDef, TypeCall};
use crate::tensor::DType::{self, *};
use crate::tensor::Tensor;

const WIDE_INPUT: &[DType] = &[Int8, UInt8, Int16, UInt16];
const PRODUCT_ROLES: &[Role] = &[Data, Data, ZeroPointOf(0), ZeroPointOf(1), Scale, Scale];

const fn product(name: &'static str, relation: fn(&TypeCall) -> Result<Type>) -> OpDef {
    let args = &["data", "weight", "input_zero_point", "kernel_zero_point", "input_scale", "kernel_scale"];
    OpDef::new(name, args, relation).quantized(PRODUCT_ROLES).fusion(Fusion::OutElementwiseFusable)
}

pub static OPS: &[OpDef] = &[
    product("qnn.conv2d", conv_relation)
        .float_form("nn.conv2d")
        .class(Class::Convolution)
        .spatial(2)
        .summary("`nn.conv2d` of the data and the weight, each less its zero point.")
        .attrs("relay.attrs.Conv2DAttrs", conv::ATTRS_2D)
        .eval(convolve),
    product("qnn.conv2d_transpose", conv_relation)
        .float_form("nn.conv2d_transpose")
        .class(Class::TransposedConvolution)
        .spatial(2)
        .summary("`nn.conv2d_transpose` of the data and the weight, each less its zero point.")
        .attrs("relay.attrs.Conv2DTransposeAttrs", conv::TRANSPOSED_ATTRS_2D)
        .fusion(Fusion::Opaque)
        .eval(convolve),
    product("qnn.dense", dense_relation)
        .float_form("nn.dense")
        .class(Class::MatrixProduct)
        .summary("`nn.dense` of the data and the weight, each less its zero point.")
        .attrs("relay.attrs.DenseAttrs", dense::DENSE_ATTRS)
        .eval(|call| multiply(call, call.tensor(1)?)),
    product("qnn.contrib_dense_pack", pack_relation)
        .float_form("nn.contrib_dense_pack")
        .class(Class::MatrixProduct)
        .summary("`qnn.dense` with a weight in a blocked layout such as `NC32n4c`.")
        .attrs("relay.attrs.DensePackAttrs", dense::PACK_ATTRS)
        .eval(|call| multiply(call, &dense::unpack(call.tensor(1)?)?)),
    OpDef::new(
        "qnn.batch_matmul",
        &["x", "y", "x_zero_point", "y_zero_point", "x_scale", "y_scale"],
        batch_relation,
    )
    .quantized(PRODUCT_ROLES)
    .float_form("nn.batch_matmul")
    .class(Class::MatrixProduct)
    .summary("`nn.batch_matmul` of both sides, each less its zero point.")
    .attrs("relay.attrs.BatchMatmulAttrs", dense::BATCH_ATTRS)
    .fusion(Fusion::OutElementwiseFusable)
    .eval(|call| multiply(call, call.tensor(1)?)),
    OpDef::new("qnn.avg_pool2d", IN_AND_OUT, pool_relation)
        .quantized(IN_AND_OUT_ROLES)
        .float_form("nn.avg_pool2d")
        .class(Class::AveragePool)
        .spatial(2)
        .summary("Requantizes to int32, takes `nn.avg_pool2d` of that, and clips.")
        .attrs("relay.attrs.AvgPool2DAttrs", pool::AVERAGE_2D)
        .fusion(Fusion::OutElementwiseFusable)
        .eval(average),
];

/// Checks all but the shapes of data and weight. The weight may have a scale for each of `channels`.
fn relate_product(call: &TypeCall, data: &[DType], weight: &[DType], channels: Dim) -> Result<()> {
    typed(call, 0, data)?;
    if call.is_known(1) {
        typed(call, 1, weight)?;
    }
    relate_single(call, 2, ZERO_POINT)?;
    if !call.is_known(3) {
        call.expect(3, TensorType::scalar(ZERO_POINT))?;
    }
    relate_single(call, 4, SCALE)?;
    relate_param(call, 5, SCALE, &|| Ok(channels))
}

fn conv_relation(call: &TypeCall) -> Result<Type> {
    let (result, channels) = conv::relate_quantized(call, out_dtype(call, &[Int16, Int32, Int64])?)?;
    // With groups, frontends differ in how many scales they give, and TVM takes several counts.
    let channels = if call.attrs.int("groups") == 1 { channels } else { Dim::Any };
    relate_product(call, WIDE_INPUT, &[Int8, UInt8, Int16], channels)?;
    Ok(result.into())
}

fn dense_relation(call: &TypeCall) -> Result<Type> {
    let shape = dense::dense_shape(call, Int8)?;
    relate_product(call, WIDE_INPUT, EIGHT_BITS, shape[shape.len() - 1])?;
    Ok(Type::tensor(out_dtype(call, &[Int32, Int64])?, shape))
}

fn pack_relation(call: &TypeCall) -> Result<Type> {
    out_dtype(call, &[Int32, Int64])?;
    relate_product(call, WIDE_INPUT, EIGHT_BITS, Dim::Any)?;
    dense::pack_relation(call)
}

fn batch_relation(call: &TypeCall) -> Result<Type> {
    out_dtype(call, &[Int32])?;
    relate_product(call, EIGHT_BITS, EIGHT_BITS, 1.into())?;
    relate_single(call, 3, ZERO_POINT)?;
    dense::batch_relation(call)
}

fn pool_relation(call: &TypeCall) -> Result<Type> {
    typed(call, 0, EIGHT_BITS)?;
    relate_per_tensor(call, 1)?;
    relate_per_tensor(call, 3)?;
    pool::relation(call)
}

/// Subtracts `zero_point(flat index)` in int16, as TVM does on a CPU without int8 instructions.
fn centre(call: &EvalCall, data: &Tensor, zero_point: &dyn Fn(usize) -> i128) -> Result<Tensor> {
    Tensor::from_int_fn(Int16, data.shape(), |index| call.wrap(Int16, data.int(index) - zero_point(index)))
}

fn centred_data(call: &EvalCall) -> Result<Tensor> {
    let zero_point = call.tensor(2)?.int(0);
    centre(call, call.tensor(0)?, &|_| zero_point)
}

/// `filters` has the output channels first. Where there are fewer zero points than those, neighbouring
/// channels share one, or with `interleaved` each group uses them all.
fn centred_filters(call: &EvalCall, filters: &Tensor, interleaved: bool) -> Result<Tensor> {
    let (zero_points, channels) = (call.tensor(3)?, filters.shape()[0]);
    let count = zero_points.len();
    ensure!(
        count > 0 && channels.is_multiple_of(count),
        "`{}` has {count} values, but there are {channels} output channels",
        call.op.args[3]
    );
    let run = filters.len() / if interleaved { channels.max(1) } else { count };
    centre(call, filters, &|index| zero_points.int(index / run % count))
}

fn convolve(call: &EvalCall) -> Result<Tensor> {
    let geometry = conv::geometry(call, 1)?;
    let filters = centred_filters(call, &geometry.filters(call.tensor(1)?)?, geometry.is_transposed())?;
    conv::convolve(call, &geometry, &centred_data(call)?, &filters)
}

fn multiply(call: &EvalCall, weight: &Tensor) -> Result<Tensor> {
    dense::multiply(call, &centred_data(call)?, &centred_filters(call, weight, false)?)
}

/// Padding that `count_include_pad` counts is 0 rather than the zero point, as in TVM.
fn average(call: &EvalCall) -> Result<Tensor> {
    let (data, input, output) = (call.tensor(0)?, Quantization::of(call, 1)?, Quantization::of(call, 3)?);
    let means = pool::average(call, &requantize_tensor(call, data, (input, -1), output, Int32)?)?;
    call.int_result(|index| saturate(data.dtype(), means.int(index)))
}
