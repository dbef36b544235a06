//! DynamicToStatic: replaces each `dyn.*` call whose shape arguments are constant by its static form.

use crate::diagnostic::{Result, bail, ensure, error};
use crate::ir::{ExprId, Function, Module, OpCall, Type};
use crate::ops::tensor::{static_form, with_static_attr};
use crate::passes::PassDef;
use crate::passes::fold_constant::fold_with;
use crate::rewrite::rules::known_constant;
use crate::rewrite::{Builder, Remark, RemarkKind, map_functions};

pub const PASS: PassDef = PassDef::new("DynamicToStatic", |b, module, _| run(b, module)).summary(
    "Folds constants, and replaces each `dyn.*` call whose shapes are then known by its static form.",
);

/// Folding and converting go together, because a static shape lets a later `shape_of` fold.
fn run(b: &mut Builder, module: &Module) -> Result<Module> {
    let mut missed = Vec::new();
    let result = map_functions(b, module, &mut |b, function| {
        fold_with(b, function, false, &mut |b, old, new| Ok(convert(b, old, new, &mut missed)))
    });
    // What was not folded is FoldConstant's to explain.
    b.remarks.retain(|remark| remark.kind != RemarkKind::Missed);
    b.remarks.append(&mut missed);
    result
}

fn convert(b: &mut Builder, old: ExprId, new: ExprId, missed: &mut Vec<Remark>) -> ExprId {
    // The declared result would keep the `?` that the body no longer has.
    if let Some(function) = b.as_function(new).filter(|f| f.result.as_ref().is_some_and(Type::is_dynamic)) {
        return b.function(Function { result: None, ..Function::clone(function) });
    }
    let Some(call) = b.op_call(new).filter(|call| call.op.is_dynamic()) else { return new };
    match static_call(b, &call) {
        Ok(converted) => {
            b.remark(Remark::applied(old, format!("Replaced {} by {}.", call.op, b.describe(converted))));
            converted
        }
        Err(cause) => {
            missed.push(Remark::missed(old, format!("{} stays dynamic: {cause}.", call.op)));
            new
        }
    }
}

fn static_call(b: &mut Builder, call: &OpCall) -> Result<ExprId> {
    ensure!(call.op != "dyn.expand_dims", "TVM does not convert this operator");
    let dynamic = call.op;
    let form = static_form(dynamic).ok_or_else(|| error!("it has no static form"))?;
    let (mut args, mut attrs) = (Vec::new(), call.attrs.without("axes"));
    for (&name, &arg) in dynamic.args.iter().zip(&*call.args) {
        let stays_an_argument = form.args.contains(&name);
        match known_constant(b, arg) {
            Some(value) if !stays_an_argument => attrs = with_static_attr(form, &attrs, name, value)?,
            // TVM wants the value of a padding to be constant too, though nn.pad does not.
            None if !stays_an_argument || name == "pad_val" => {
                bail!("its `{name}` comes from {}, and is not a known constant", b.describe(arg))
            }
            _ => args.push(arg),
        }
    }
    b.call(form.name, &args, attrs)
}
