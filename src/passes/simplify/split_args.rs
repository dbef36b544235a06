//! SplitArgs: keeps each `concatenate` within a target's limit on the arguments of one kernel.

use crate::diagnostic::{Result, ensure};
use crate::ir::{Dim, Expr, ExprId, Module, OpCall};
use crate::passes::{OptionDef, OptionKind, PassDef, Settings};
use crate::rewrite::{Builder, Remark, map_functions, transform};

pub const PASS: PassDef = PassDef::new("SplitArgs", split_args)
    .summary("Splits a `concatenate` of too many tensors into a chain of smaller ones.")
    .python(|step| Ok(step.required("max_function_args")))
    .options(&[OptionDef::new(
        "max_function_args",
        OptionKind::Int,
        "0",
        "The most arguments of one kernel, with its result; 0 for no limit.",
    )]);

fn split_args(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let most = settings.int("max_function_args");
    map_functions(b, module, &mut |b, function| {
        transform(b, function, "split", &mut |b, old, new, _| match b.call_of(new, "concatenate") {
            Some(call) if most != 0 => split(b, old, &call, most),
            _ => Ok(new),
        })
    })
}

fn split(b: &mut Builder, old: ExprId, call: &OpCall, most: i64) -> Result<ExprId> {
    let Expr::Tuple(fields) = b[call.args[0]].clone() else {
        b.remark(Remark::missed(old, "This concatenate stays whole: its tuple is not written out here."));
        return Ok(call.id);
    };
    let result = b.ty(call.id)?;
    let room = most - 1 - result.as_tensor().filter(|_| result.is_dynamic()).map_or(0, |ty| ty.rank() as i64);
    ensure!(room > 0, "`max_function_args` is {most}, which leaves no room beside the result");
    let costs: Vec<_> = fields.iter().map(|&field| cost(b, field)).collect::<Result<_>>()?;
    if costs.iter().sum::<i64>() < room {
        return Ok(call.id);
    }
    let (mut group, mut used) = (Vec::new(), 0);
    for (&field, cost) in fields.iter().zip(costs) {
        if used + cost > room && !group.is_empty() {
            (group, used) = (vec![join(b, call, &group)?], cost);
        }
        group.push(field);
        used += cost;
    }
    b.remark(Remark::applied(
        old,
        format!("Joined these {} tensors at most {room} at a time.", fields.len()),
    ));
    join(b, call, &group)
}

/// A tensor with `?` also passes its strides and its open sizes.
fn cost(b: &Builder, field: ExprId) -> Result<i64> {
    let ty = b.tensor_type(field)?;
    let open = ty.shape.iter().filter(|&&dim| dim == Dim::Any).count();
    Ok(1 + if open == 0 { 0 } else { (open + ty.rank()) as i64 })
}

fn join(b: &mut Builder, call: &OpCall, group: &[ExprId]) -> Result<ExprId> {
    let tuple = b.tuple(group);
    let apart = b.op("annotation.stop_fusion", &[tuple])?;
    b.call("concatenate", &[apart], call.attrs.clone())
}
