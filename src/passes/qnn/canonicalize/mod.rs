//! qnn.CanonicalizeOps: lowers `qnn` operators to plain integer and float ones.

mod common;
mod elementwise;
mod products;
mod requantize;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod wrapping;

pub use requantize::multiply_to_nearest;

use super::support::Refusal;
use crate::diagnostic::Result;
use crate::ir::{ExprId, Module, OpCall};
use crate::passes::{PassDef, Settings};
use crate::rewrite::{Builder, Remark, map_functions, transform};

const NAME: &str = "qnn.CanonicalizeOps";

pub const PASS: PassDef = PassDef::new(NAME, run)
    .summary("Lowers `qnn` operators to casts, sums, fixed-point multiplies and plain layers.")
    .python(|step| Ok(step.callee("relay.qnn.transform.CanonicalizeOps")));

fn run(b: &mut Builder, module: &Module, _: &Settings) -> Result<Module> {
    let result = map_functions(b, module, &mut |b, function| {
        transform(b, function, "lower", &mut |b, old, new, _| {
            Ok(b.op_call(new).filter(|call| call.op.is_quantized).map_or(new, |call| lower(b, old, &call)))
        })
    })?;
    if b.remarks.is_empty() {
        b.remark(Remark::missed(None, "There is no `qnn` operator to lower."));
    }
    Ok(result)
}

fn lower(b: &mut Builder, old: ExprId, call: &OpCall) -> ExprId {
    let lowering = match call.op.name {
        "qnn.quantize" => elementwise::quantize,
        "qnn.dequantize" => elementwise::dequantize,
        "qnn.requantize" => requantize::lower,
        "qnn.add" | "qnn.subtract" => elementwise::add,
        "qnn.mul" => elementwise::multiply,
        "qnn.concatenate" => elementwise::concatenate,
        "qnn.avg_pool2d" => elementwise::avg_pool,
        "qnn.leaky_relu" => elementwise::leaky_relu,
        "qnn.softmax" => elementwise::softmax,
        "qnn.conv2d" => products::conv,
        "qnn.dense" => products::dense,
        "qnn.batch_matmul" => products::batch_matmul,
        "qnn.abs" | "qnn.erf" | "qnn.exp" | "qnn.hardswish" | "qnn.log" | "qnn.rsqrt" | "qnn.sigmoid"
        | "qnn.sqrt" | "qnn.tanh" => elementwise::through_floats,
        _ => |_: &mut Builder, _: &OpCall| Err(Refusal::new("TVM has no lowering for it in this pass")),
    };
    match lowering(b, call) {
        Ok(lowered) => {
            b.remark(Remark::applied(old, format!("Lowered {} to plain operators.", call.op)));
            if call.op.class.is_layer() {
                let danger = wrapping::in_layer(b, call);
                b.remarks.extend(danger.map(|message| Remark::miscompile(old, message)));
            }
            lowered
        }
        Err(Refusal { reason, fix }) => {
            b.remark(Remark::missed(old, format!("{} stays, because {reason}.", call.op)).with_fix(fix));
            call.id
        }
    }
}
