//! DynamicToStatic: replaces each `dyn.*` call whose shape arguments are constant by its static form.

use crate::diagnostic::{Result, bail, ensure, error};
use crate::ir::{ExprId, Function, Module, OpCall};
use crate::ops;
use crate::ops::tensor::{static_form, with_static_attr};
use crate::passes::PassDef;
use crate::passes::general::fold_constant::fold;
use crate::rewrite::{Builder, Remark, map_functions, transform};

pub const PASS: PassDef = PassDef::new("DynamicToStatic", |b, module, _| run(b, module)).summary(
    "Folds constants, and replaces each `dyn.*` call whose shapes are then known by its static form.",
);

/// Folding and converting go together, because a static shape lets a later `shape_of` fold.
fn run(b: &mut Builder, module: &Module) -> Result<Module> {
    map_functions(b, module, &mut |b, mut function| {
        loop {
            let folded = fold(b, function, false)?;
            function = transform(b, folded, "", &mut |b, old, new, _| convert(b, old, new))?;
            if function == folded {
                return Ok(function);
            }
        }
    })
}

fn convert(b: &mut Builder, old: ExprId, new: ExprId) -> Result<ExprId> {
    // The declared result would keep the `?` that the body no longer has.
    if let Some(function) = b.as_function(new).filter(|f| f.result.as_ref().is_some_and(|ty| ty.is_dynamic()))
    {
        return Ok(b.function(Function { result: None, ..Function::clone(function) }));
    }
    let Some(call) = b.op_call(new).filter(|call| call.op.starts_with("dyn.")) else { return Ok(new) };
    b.begin("static form", &[old]);
    let converted = static_call(b, &call);
    b.remark(match &converted {
        Ok(id) => Remark::applied(old, format!("Replaced {} by {}.", call.op, b.describe(*id))),
        Err(cause) => Remark::missed(old, format!("{} stays dynamic: {cause}.", call.op)),
    });
    Ok(converted.unwrap_or(new))
}

fn static_call(b: &mut Builder, call: &OpCall) -> Result<ExprId> {
    ensure!(call.op != "dyn.expand_dims", "TVM does not convert this operator");
    let dynamic = ops::get(call.op)?;
    let form = static_form(dynamic).ok_or_else(|| error!("it has no static form"))?;
    let (mut args, mut attrs) = (Vec::new(), call.attrs.without("axes"));
    for (&name, &arg) in dynamic.args.iter().zip(&*call.args) {
        let stays_an_argument = form.args.contains(&name);
        match b.as_constant(arg) {
            Some(value) if !stays_an_argument => attrs = with_static_attr(form, &attrs, name, value)?,
            // TVM wants the value of a padding to be constant too, though nn.pad does not.
            None if !stays_an_argument || name == "pad_val" => {
                bail!("its `{name}` is {}, which is not constant", b.describe(arg))
            }
            _ => args.push(arg),
        }
    }
    b.call(form.name, &args, attrs)
}
