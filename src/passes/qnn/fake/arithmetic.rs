//! The integer forms of elementwise arithmetic and activations.

use super::affine::Affine;
use super::layers::quantize_constant;
use super::site::{Converted, Site};
use crate::ir::{ExprId, attrs};
use crate::ops::normalize_axis;
use crate::passes::qnn::support::{
    Attempt, Refusal, clip, fold_quietly, folding_fix, reshape, scalar_constant,
};
use crate::rewrite::Builder;
use crate::tensor::DType;

pub fn mean(b: &mut Builder, site: &mut Site) -> Converted {
    let affine = site.affine(0)?;
    site.args[0] = b.cast(site.args[0], DType::Int32)?;
    let mean = site.on_integers(b)?;
    Ok((b.cast(mean, affine.dtype)?, vec![affine]))
}

/// With a scale per channel, `value` for each channel, shaped to broadcast against `data`. Otherwise `value`.
fn per_channel(b: &mut Builder, value: ExprId, affine: Affine, data: ExprId) -> Attempt {
    let Some(channels) = affine.channels(b)? else { return Ok(value) };
    let mut shape = vec![1; b.tensor_type(data)?.rank()];
    let axis = normalize_axis(affine.axis, shape.len())?;
    shape[axis] = -1;
    let vector = b.call("broadcast_to", &[value], attrs![shape = [channels]])?;
    Ok(reshape(b, vector, &shape)?)
}

pub fn clip_limits(b: &mut Builder, site: &mut Site) -> Converted {
    let (data, affine) = (site.args[0], site.affine(0)?);
    let folded = affine.folded(b)?;
    let limits = ["a_min", "a_max"].map(|name| site.attrs.float(name));
    let single = |id| b.as_constant(id).filter(|value| value.len() == 1).map(|value| value.float(0));
    if let Some((scale, zero_point)) = single(folded.scale).zip(single(folded.zero_point)) {
        // TVM truncates here, where quantizing would round. Adding zero turns -0 into 0.
        let [least, greatest] = limits.map(|limit| (limit / scale + zero_point).trunc() + 0.0);
        if !least.is_finite() || !greatest.is_finite() {
            return Err(Refusal::new("a limit of clip is not finite at the scale of its operand"));
        }
        return Ok((clip(b, data, (least, greatest))?, vec![affine]));
    }
    let mut result = data;
    for (op, limit) in ["maximum", "minimum"].into_iter().zip(limits) {
        let limit = b.scalar(DType::Float32, limit)?;
        let limit = per_channel(b, limit, folded, data)?;
        let limit = fold_quietly(b, limit)?;
        let limit = folded.quantize(b, limit, affine.axis)?;
        result = b.op(op, &[result, limit])?;
    }
    Ok((result, vec![affine]))
}

pub fn relu(b: &mut Builder, site: &mut Site) -> Converted {
    let (data, affine) = (site.args[0], site.affine(0)?);
    let zero = per_channel(b, affine.zero_point, affine, data)?;
    let zero = b.cast(zero, affine.dtype)?;
    let zero = fold_quietly(b, zero)?;
    Ok((b.op("maximum", &[data, zero])?, vec![affine]))
}

pub fn leaky_relu(b: &mut Builder, site: &mut Site) -> Converted {
    let (input, output) = (site.affine(0)?, site.output()?);
    let args = [site.on_integers(b)?, input.scale, input.zero_point, output.scale, output.zero_point];
    site.note_miscompile(
        "As in TVM, nn.leaky_relu is kept, on the integers, in front of qnn.leaky_relu, and the result is taken to \
         have the input's scale. That changes the results for negative integers, or if the scales differ.",
    );
    Ok((b.call("qnn.leaky_relu", &args, site.attrs.clone())?, vec![input]))
}

pub fn unary(b: &mut Builder, site: &mut Site) -> Converted {
    let (input, output) = (site.affine(0)?, site.output()?);
    let args = [site.args[0], input.scale, input.zero_point, output.scale, output.zero_point];
    Ok((b.call(site.quantized_op()?, &args, site.attrs.clone())?, vec![output]))
}

/// The meanings of both operands and of the result. A float constant is quantized like the other side.
fn binary_meanings(b: &mut Builder, site: &mut Site) -> Attempt<[Affine; 3]> {
    let output = site.output()?;
    let known = site.affine(0).or_else(|_| site.affine(1))?;
    let mut sides = [known; 2];
    for (index, side) in sides.iter_mut().enumerate() {
        match site.affine(index) {
            Ok(affine) => *side = affine,
            Err(_) => site.args[index] = quantize_constant(b, site, index, known, -1)?,
        }
    }
    let [left, right] = sides;
    Ok([left, right, if left.dtype == output.dtype { output } else { left }])
}

pub fn binary(b: &mut Builder, site: &mut Site) -> Converted {
    let [left, right, output] = binary_meanings(b, site)?;
    let is_centred =
        b.as_constant(output.zero_point).is_some_and(|value| value.ints().all(|zero_point| zero_point == 0));
    // This is how a bias is added to sums of products.
    if site.op == "add"
        && left.dtype == DType::Int32
        && is_centred
        && left.matches(b, right)?
        && left.is_near(b, output)?
    {
        return Ok((site.on_integers(b)?, vec![left]));
    }
    for (name, param) in [("scale", output.scale), ("zero point", output.zero_point)] {
        if scalar_constant(b, param).is_none() {
            let fix = folding_fix(b, param);
            return Err(Refusal::new(format!(
                "the {name} of the result of {} is not a scalar constant",
                site.op
            ))
            .with_fix(fix));
        }
    }
    let op = match site.op.name {
        "add" => "qnn.add",
        "subtract" => "qnn.subtract",
        _ => "qnn.mul",
    };
    let params = [left, right, output].map(|affine| [affine.scale, affine.zero_point]);
    let args = [&site.args[..], params.as_flattened()].concat();
    Ok((b.call(op, &args, attrs![lhs_axis = left.axis, rhs_axis = right.axis])?, vec![output]))
}

/// `minimum` and `maximum` compare integers, once both sides have the same meaning.
pub fn choice(b: &mut Builder, site: &mut Site) -> Converted {
    let [left, right, output] = binary_meanings(b, site)?;
    for (arg, side) in site.args.iter_mut().zip([left, right]) {
        if !side.equals(b, output) {
            *arg = side.requantize(b, *arg, output)?;
        }
    }
    Ok((site.on_integers(b)?, vec![output]))
}
