//! The integer forms of layers, and of operators that only move elements.

use super::affine::Affine;
use super::site::{Converted, Site};
use crate::ir::{Attrs, Dim, ExprId, Type};
use crate::ops::nn::full_padding;
use crate::ops::{Layout, normalize_axis};
use crate::passes::qnn::support::{Attempt, Refusal, fold_quietly, int32};
use crate::rewrite::Builder;
use crate::tensor::DType;

/// For an operator that moves or selects elements, and so works on the integers as they are.
pub fn unchanged(b: &mut Builder, site: &mut Site) -> Converted {
    let (affine, result) = (site.affine(0)?, site.on_integers(b)?);
    if site.op == "transpose" && affine.channels(b)?.is_some() && moves_axis(b, site, affine.axis)? {
        site.note_miscompile("The transpose moves the axis that has a scale per channel. As in TVM, the scales stay behind, which changes the results.");
    }
    Ok((result, vec![affine]))
}

fn moves_axis(b: &Builder, site: &Site, axis: i64) -> Attempt<bool> {
    let rank = b.tensor_type(site.args[0])?.rank();
    let axis = normalize_axis(axis, rank)?;
    let source =
        site.attrs.ints("axes").get(axis).map_or(Ok(rank - 1 - axis), |&from| normalize_axis(from, rank))?;
    Ok(source != axis)
}

pub fn topk(b: &mut Builder, site: &mut Site) -> Converted {
    if site.attrs.str("ret_type") != "values" {
        return Err(Refusal::new("topk has an integer form only with ret_type=\"values\""));
    }
    unchanged(b, site)
}

pub fn split(b: &mut Builder, site: &mut Site) -> Converted {
    let (affine, result) = (site.affine(0)?, site.on_integers(b)?);
    let rank = b.tensor_type(site.args[0])?.rank();
    let count = b.ty(result)?.parts().count();
    let is_split_axis =
        normalize_axis(affine.axis, rank).ok() == Some(normalize_axis(site.attrs.int("axis"), rank)?);
    let mut parts_of = |param: ExprId| -> Attempt<Vec<ExprId>> {
        if !is_split_axis || Dim::product(&b.tensor_type(param)?.shape) == Dim::Known(1) {
            return Ok(vec![param; count]);
        }
        let parts = b.call("split", &[param], site.attrs.with("axis", 0))?;
        let folded = fold_quietly(b, parts)?;
        Ok(if folded == parts {
            (0..count).map(|index| b.field(parts, index)).collect()
        } else {
            b[folded].children()
        })
    };
    let params = parts_of(affine.scale)?.into_iter().zip(parts_of(affine.zero_point)?);
    Ok((result, params.map(|(scale, zero_point)| Affine { scale, zero_point, ..affine }).collect()))
}

pub fn concatenate(b: &mut Builder, site: &mut Site) -> Converted {
    let (parts, output) = (site.meaning(0).unwrap_or_default(), site.output()?);
    let scales = b.tuple(&parts.iter().map(|part| part.scale).collect::<Vec<_>>());
    let zero_points = b.tuple(&parts.iter().map(|part| part.zero_point).collect::<Vec<_>>());
    let args = [site.args[0], scales, zero_points, output.scale, output.zero_point];
    Ok((b.call("qnn.concatenate", &args, site.attrs.clone())?, vec![output]))
}

/// Quantizes the operand at `index`, a constant that should be in floats.
pub fn quantize_constant(b: &mut Builder, site: &Site, index: usize, to: Affine, axis: i64) -> Attempt {
    let (value, name) = (site.args[index], site.arg_name(index));
    match b.ty(value)? {
        Type::Tensor(ty) if ty.dtype.is_float() => Ok(to.quantize(b, value, axis)?),
        other => Err(Refusal::new(format!(
            "the `{name}` of {} is {other}, and TVM quantizes only a float there",
            site.op
        ))),
    }
}

pub fn pad(b: &mut Builder, site: &mut Site) -> Converted {
    let data = site.affine(0)?;
    site.args[1] = match site.affine(1) {
        Ok(value) if value.equals(b, data) => site.args[1],
        Ok(value) => value.requantize(b, site.args[1], data)?,
        Err(_) => quantize_constant(b, site, 1, data, -1)?,
    };
    Ok((site.on_integers(b)?, vec![data]))
}

pub fn bias_add(b: &mut Builder, site: &mut Site) -> Converted {
    let data = site.affine(0)?;
    site.args[1] = match site.affine(1) {
        Ok(bias) if data.matches(b, bias)? => site.args[1],
        Ok(bias) => {
            let target = data.folded(b)?;
            Affine { axis: 0, ..bias }.requantize(b, site.args[1], target)?
        }
        Err(_) => quantize_constant(b, site, 1, data, 0)?,
    };
    if data.dtype != DType::Int32 {
        site.note_miscompile(format!(
            "As in TVM, the bias is added in {}, where the sum can overflow.",
            data.dtype
        ));
    }
    Ok((site.on_integers(b)?, vec![data]))
}

/// The `qnn` form of a convolution or matrix product, and the scale of its int32 result.
fn product(b: &mut Builder, site: &Site, attrs: Attrs) -> Attempt<(ExprId, ExprId)> {
    let (data, weight) = (site.affine(0)?, site.affine(1)?);
    if data.dtype == DType::Int32 {
        return Err(Refusal::new(format!(
            "{} would take int32, the unquantized result of another layer; a qnn.quantize must come between them",
            site.op
        )));
    }
    let args = [site.args[0], site.args[1], data.zero_point, weight.zero_point, data.scale, weight.scale];
    let result = b.call(site.quantized_op()?, &args, attrs.with("out_dtype", DType::Int32))?;
    let scale = b.op("multiply", &[data.scale, weight.scale])?;
    Ok((result, fold_quietly(b, scale)?))
}

/// The meaning of sums of products, which have no zero point.
fn accumulator(b: &mut Builder, scale: ExprId, axis: i64) -> Attempt<Affine> {
    let zeros = b.op("zeros_like", &[scale])?;
    let zeros = b.cast(zeros, DType::Int32)?;
    Ok(Affine { scale, zero_point: fold_quietly(b, zeros)?, dtype: DType::Int32, axis })
}

/// `tvm_axis` if the scales fit along it, as TVM would go on with that; or else the true channel axis.
fn channel_axis(
    b: &Builder,
    site: &mut Site,
    sums: Affine,
    tvm_axis: usize,
    true_axis: usize,
) -> Attempt<Affine> {
    let shape = b.tensor_type(site.node)?.shape;
    let axis = match sums.channels(b)? {
        Some(channels) if shape.get(tvm_axis) != Some(&channels.into()) => true_axis,
        Some(_) if tvm_axis != true_axis => {
            site.note_miscompile(format!(
                "As in TVM, the scales of the channels, which are axis {true_axis}, are applied along axis {tvm_axis}. That changes the results."
            ));
            tvm_axis
        }
        _ => tvm_axis,
    };
    Ok(Affine { axis: axis as i64, ..sums })
}

pub fn conv(b: &mut Builder, site: &mut Site) -> Converted {
    let (result, scale) = product(b, site, site.attrs.with("padding", full_padding(&site.attrs, 2)?))?;
    let out_layout = ["out_layout", "data_layout"]
        .map(|name| site.attrs.str(name))
        .into_iter()
        .find(|text| !text.is_empty());
    let layout = Layout::parse(out_layout.unwrap_or_default())?;
    // TVM looks up the layout's second axis in NCHW, where it means to look up C in the layout.
    let tvm_axis = layout.axes.get(1).and_then(|axis| "NCHW".find(axis.primal)).unwrap_or(1);
    let sums = accumulator(b, scale, 1)?;
    Ok((result, vec![channel_axis(b, site, sums, tvm_axis, layout.index_of('C').unwrap_or(1))?]))
}

pub fn dense(b: &mut Builder, site: &mut Site) -> Converted {
    let (result, scale) = product(b, site, site.attrs.clone())?;
    let (sums, rank) = (accumulator(b, scale, 1)?, b.tensor_type(result)?.rank());
    Ok((result, vec![channel_axis(b, site, sums, 1, rank - 1)?]))
}

pub fn batch_matmul(b: &mut Builder, site: &mut Site) -> Converted {
    let (result, scale) = product(b, site, site.attrs.clone())?;
    Ok((
        result,
        vec![Affine { scale, zero_point: int32(b, 0)?, dtype: DType::Int32, axis: site.affine(0)?.axis }],
    ))
}

/// TVM pools straight into the output's scale, unless other operators come first.
pub fn avg_pool(b: &mut Builder, site: &mut Site) -> Converted {
    let (input, output) = (site.affine(0)?, site.output()?);
    let output = if site.is_upstream { input } else { output };
    let args = [site.args[0], input.scale, input.zero_point, output.scale, output.zero_point];
    let is_padded = site.attrs.ints("padding").iter().any(|&width| width != 0);
    let is_centred =
        b.as_constant(output.zero_point).is_some_and(|value| value.ints().all(|zero_point| zero_point == 0));
    if site.attrs.flag("count_include_pad") && is_padded && !is_centred {
        site.note_miscompile("As in TVM, qnn.avg_pool2d counts padding as the integer 0, not the zero point. That changes the results at the border.");
    }
    Ok((b.call("qnn.avg_pool2d", &args, site.attrs.with("out_layout", ""))?, vec![output]))
}

/// For the pools that have no `qnn` form: they average in int32, at the output's scale.
pub fn wide_avg_pool(b: &mut Builder, site: &mut Site) -> Converted {
    let (input, output) = (site.affine(0)?, site.output()?);
    let wide = Affine { dtype: DType::Int32, ..output };
    let data = match input.matches(b, output)? {
        true => b.cast(site.args[0], DType::Int32)?,
        false => input.requantize(b, site.args[0], wide)?,
    };
    Ok((b.call(site.op, &[data], site.attrs.with("out_layout", ""))?, vec![wide]))
}
