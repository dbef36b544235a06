//! FlattenAtrousConv: turns TensorFlow's way to dilate a convolution back into one dilated convolution.

use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, OpCall};
use crate::passes::PassDef;
use crate::rewrite::rules::{Outcome, keeping_type};
use crate::rewrite::{Builder, Fix, Remark, map_functions, transform};

pub const PASS: PassDef = PassDef::new("FlattenAtrousConv", |b, module, _| map_functions(b, module, &mut flatten_all))
    .summary("Replaces `nn.space_to_batch_nd`, a 2-D convolution and `nn.batch_to_space_nd` by one dilated convolution.");

fn flatten_all(b: &mut Builder, root: ExprId) -> Result<ExprId> {
    let mut last_calls = [None; 2];
    transform(b, root, "flatten", &mut |b, old, new, _| {
        if !matches!(b[new], Expr::Call(_)) {
            return Ok(new);
        }
        let calls_before = last_calls;
        last_calls = [last_calls[1], Some(new)];
        let Some(calls) = find(b, new) else { return Ok(new) };
        match keeping_type(b, new, |b| flatten(b, &calls, calls_before))? {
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

/// The three calls that end in `id`, in their order.
fn find(b: &Builder, id: ExprId) -> Option<[OpCall; 3]> {
    let to_space = b.call_of(id, "nn.batch_to_space_nd")?;
    let conv = b.op_call(to_space.args[0]).filter(|call| call.op.is_any(&["nn.conv2d", "qnn.conv2d"]))?;
    Some([b.call_of(conv.args[0], "nn.space_to_batch_nd")?, conv, to_space])
}

fn flatten(
    b: &mut Builder,
    [to_batch, conv, to_space]: &[OpCall; 3],
    calls_before: [Option<ExprId>; 2],
) -> Result<Outcome> {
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
    b.call(conv.op, &args, attrs).map(Outcome::Replace).or_else(|cause| refusal(&cause.message, None))
}
