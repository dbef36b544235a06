//! FoldExplicitPadding: moves an `nn.pad` into the `padding` of the convolution or pool after it.

use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{Attrs, ExprId, OpCall};
use crate::ops::nn::{full_padding, pairs};
use crate::ops::{Class, Layout};
use crate::passes::PassDef;
use crate::rewrite::rules::{Composites, Match, Outcome, Rule, apply_rules, known_constant, produced_by};
use crate::rewrite::{Builder, Fix};
use crate::tensor::Tensor;

pub const PASS: PassDef =
    PassDef::new("FoldExplicitPadding", |b, module, _| apply_rules(b, module, &[FOLD], Composites::Keep))
        .summary(
            "Moves an `nn.pad` into the `padding` attribute of the convolution or pool that follows it.",
        );

const FOLD: Rule = Rule {
    name: "fold padding",
    applied: "Moved the nn.pad before this call into its `padding`.",
    ops: &[
        "nn.conv1d",
        "nn.conv2d",
        "nn.conv3d",
        "qnn.conv2d",
        "nn.avg_pool1d",
        "nn.avg_pool2d",
        "nn.avg_pool3d",
        "nn.max_pool1d",
        "nn.max_pool2d",
        "nn.max_pool3d",
    ],
    find: |b, call| produced_by(b, call.args[0], &["nn.pad"]),
    apply: fold,
};

fn fold(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    let pad = &found.inner[0];
    let refusal = |reason: String, fix| {
        Ok(Outcome::Missed(format!("The nn.pad before {} stays: {reason}.", call.op), fix))
    };
    let mode = pad.attrs.str("pad_mode");
    if mode != "constant" {
        return refusal(format!("its mode is \"{mode}\", and only \"constant\" can be folded"), None);
    }
    let Some(value) = known_constant(b, pad.args[1]) else {
        let fix = b.op_call(pad.args[1]).map(|_| Fix::run_first("FoldConstant"));
        return refusal(
            format!("its value comes from {}, and is not a known number", b.describe(pad.args[1])),
            fix,
        );
    };
    match check_value(b, call, value).and_then(|()| padded_attrs(call, pad)) {
        Ok(attrs) => {
            let args: Vec<ExprId> = [&pad.args[..1], &call.args[1..]].concat();
            b.call(call.op, &args, attrs).map(Outcome::Replace).or_else(|cause| refusal(cause.message, None))
        }
        Err(cause) => refusal(cause.message, None),
    }
}

/// Requires `value` to be what `call` pads with by itself.
fn check_value(b: &Builder, call: &OpCall, value: &Tensor) -> Result<()> {
    let (dtype, number) = (value.dtype(), value.float(0));
    if call.op == "qnn.conv2d" {
        ensure!(
            value.rank() == 0 && known_constant(b, call.args[2]) == Some(value),
            "it pads with the {dtype} {number}, and only a scalar equal to the input's zero point, in dtype too, can be folded"
        );
    } else if call.op.class == Class::MaxPool {
        let least = dtype.finite_range().0;
        ensure!(
            number == least,
            "it pads with {number}, but the pool pads with the least finite {dtype}, {least:e}"
        );
    } else {
        ensure!(number == 0.0, "it pads with {number}, not with 0");
    }
    Ok(())
}

fn padded_attrs(call: &OpCall, pad: &OpCall) -> Result<Attrs> {
    let layout =
        Layout::parse(call.attrs.str(if call.op.class.is_pool() { "layout" } else { "data_layout" }))?;
    let widths = pairs(&pad.attrs, "pad_width", layout.rank())?;
    let spatial: Vec<_> = "DHW".chars().filter_map(|name| layout.index_of(name)).collect();
    if let Some(axis) = (0..layout.rank()).find(|axis| !spatial.contains(axis) && widths[*axis] != [0, 0]) {
        bail!("it pads the axis {}, which is not spatial", layout.axes[axis].name());
    }
    let own = full_padding(&call.attrs, spatial.len())?;
    let added = (0..2)
        .flat_map(|side| spatial.iter().map(move |&axis| (axis, side)))
        .map(|(axis, side)| widths[axis][side]);
    let attrs = call.attrs.with(
        "padding",
        own.iter().zip(added).map(|(own, added)| own.saturating_add(added)).collect::<Vec<_>>(),
    );
    if call.op.class != Class::AveragePool {
        return Ok(attrs);
    }
    ensure!(
        call.attrs.flag("count_include_pad") || own.iter().all(|&width| width == 0),
        "the average counts these zeros, but not its own padding"
    );
    Ok(attrs.with("count_include_pad", true))
}
