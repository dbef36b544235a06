//! FlattenAtrousConv: turns TensorFlow's way to dilate a convolution back into one dilated convolution.

use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, OpCall};
use crate::ops::nn::{full_padding, pairs};
use crate::passes::PassDef;
use crate::rewrite::pattern::{Captures, Pattern, match_once};
use crate::rewrite::rules::{Outcome, keeping_type, known_constant};
use crate::rewrite::{Builder, Fix, Remark, map_functions, transform};

pub const PASS: PassDef = PassDef::new("FlattenAtrousConv", |b, module, _| map_functions(b, module, &mut flatten_all))
    .summary("Replaces `nn.space_to_batch_nd`, a 2-D convolution and `nn.batch_to_space_nd` by one dilated convolution.");

/// Not a `Rule`: TVM goes by the order in which the calls are computed, and not by who else uses them.
const PATTERN: &str = "to_batch = nn.space_to_batch_nd(_);
    conv = nn.conv2d(to_batch, _) | qnn.conv2d(to_batch, _, zero_point, _, _, _);
    to_space @ nn.batch_to_space_nd(conv)";

fn flatten_all(b: &mut Builder, root: ExprId) -> Result<ExprId> {
    let pattern = Pattern::from_notation(PATTERN)?;
    let mut last_calls = [None; 2];
    transform(b, root, "flatten", &mut |b, old, new, _| {
        if !matches!(b[new], Expr::Call(_)) {
            return Ok(new);
        }
        let calls_before = last_calls;
        last_calls = [last_calls[1], Some(new)];
        let Some(found) = match_once(&pattern, b, new) else { return Ok(new) };
        match keeping_type(b, new, |b| flatten(b, &found, calls_before))? {
            Outcome::Replace(conv) => {
                b.remark(Remark::applied(
                    old,
                    "Replaced the convolution over batched blocks by a dilated one.",
                ));
                return Ok(conv);
            }
            Outcome::Missed(reason, fix) => b.remark(Remark::missed(old, reason).with_fix(fix)),
            Outcome::Skip => {}
        }
        Ok(new)
    })
}

fn flatten(b: &mut Builder, found: &Captures, calls_before: [Option<ExprId>; 2]) -> Result<Outcome> {
    let (to_batch, conv, to_space) =
        (found.call(b, "to_batch")?, found.call(b, "conv")?, found.call(b, "to_space")?);
    let refusal =
        |reason: &str, fix| Ok(Outcome::Missed(format!("The convolution was not flattened: {reason}."), fix));
    if calls_before != [Some(to_batch.id), Some(conv.id)] {
        let reason = "TVM needs the three calls in a row, but another is computed between them";
        return refusal(reason, Some(Fix::run_first("FoldConstant")));
    }
    if conv.attrs.str("data_layout") != "NHWC" {
        return refusal("its `data_layout` is not NHWC", None);
    }
    let (kernel, dilation) = (conv.attrs.ints("kernel_size"), to_space.attrs.ints("block_shape"));
    if kernel.len() != 2 || dilation.len() != 2 {
        return refusal("`kernel_size` and `block_shape` must each give a height and a width", None);
    }
    // Like TVM, this takes the padding to be TensorFlow's "SAME".
    let [rows, columns] = [0, 1].map(|axis| (kernel[axis] - 1).saturating_mul(dilation[axis]));
    let padding = [rows / 2, columns / 2, rows - rows / 2, columns - columns / 2];
    let attrs = conv.attrs.with("strides", [1, 1]).with("padding", padding).with("dilation", dilation);
    let args = [&to_batch.args[..1], &conv.args[1..]].concat();
    let flat = match b.call(conv.op, &args, attrs) {
        Ok(flat) => flat,
        Err(cause) => return refusal(&cause.message, None),
    };
    let zero = found.get("zero_point").map_or(Some(0.0), |id| known_constant(b, id)?.floats().next());
    let pads_alike = padding == [0; 4] || zero == Some(to_batch.attrs.float("pad_value"));
    let is_same =
        pads_alike && leading_padding(&to_batch, &conv, &to_space)?.is_some_and(|own| own == padding[..2]);
    if !is_same && b.ty(flat)? == b.ty(to_space.id)? {
        let message = "As in TVM, the dilated convolution has steps of 1 and \"SAME\" padding with zeros. These calls \
                       pad or step otherwise, so the results change.";
        b.remark(Remark::miscompile(to_space.id, message));
    }
    Ok(Outcome::Replace(flat))
}

/// The padding above and to the left with which a dilated convolution reads what the three calls read, if one does.
fn leading_padding(to_batch: &OpCall, conv: &OpCall, to_space: &OpCall) -> Result<Option<[i64; 2]>> {
    let block = to_space.attrs.ints("block_shape");
    let is_plain =
        ["strides", "dilation"].iter().all(|name| conv.attrs.ints(name).iter().all(|&step| step == 1));
    if !is_plain || to_batch.attrs.ints("block_shape") != block {
        return Ok(None);
    }
    let (added, cropped) = (pairs(&to_batch.attrs, "paddings", 2)?, pairs(&to_space.attrs, "crops", 2)?);
    let own = full_padding(&conv.attrs, 2)?;
    Ok(Some(
        [0, 1].map(|axis| {
            own[axis].saturating_mul(block[axis]).saturating_add(added[axis][0] - cropped[axis][0])
        }),
    ))
}
