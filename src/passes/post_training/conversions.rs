//! `partition_conversions`: moves the conversions from and to float out of a quantized network, for a device
//! that has only integers. `@main` then calls `@quantize_inputs`, `@quantized_main` and `@dequantize_outputs`.

use super::options;
use super::simulated::Kind;
use crate::diagnostic::{Result, ensure, error};
use crate::ir::{
    Expr, ExprId, Function, IdMap, IdSet, Module, Type, free_vars, post_order, post_order_where,
};
use crate::passes::Settings;
use crate::rewrite::{Builder, Mapping, Remark};
use crate::tensor::DType;

const CONVERSIONS: &[&str] = &["add", "multiply", "right_shift", "clip", "round", "cast"];

pub fn split(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let root = module.entry()?;
    let main = b.as_function(root).cloned().ok_or_else(|| error!("the entry is not a function"))?;
    ensure!(
        module.functions.len() == 1 && main.type_params.is_empty(),
        "partition_conversions needs a module of one function, without type parameters"
    );
    let mut integers = Vec::new();
    for kind in [Kind::Input, Kind::Weight, Kind::Activation] {
        integers.push(options::dtype(settings, kind)?);
    }
    b.begin("partition-conversions", &[root]);
    let (prefix, rest) = cut_prefix(b, &main)?;
    let (core, suffix) = cut_suffix(b, rest, &integers)?;
    if settings.str("partition_conversions") == "fully_integral" {
        check_integral(b, &core, &suffix, &integers)?;
    }

    let main = compose(b, &prefix, core.params.len())?;
    let mut result = Module { type_defs: module.type_defs.clone(), ..Module::default() };
    for (name, function) in [
        ("quantize_inputs", prefix),
        ("quantized_main", core),
        ("dequantize_outputs", suffix),
        ("main", main),
    ] {
        result.functions.insert(name.into(), b.function(function));
    }
    b.remark(Remark::applied(None, "Moved the conversions into @quantize_inputs and @dequantize_outputs."));
    Ok(result)
}

fn is_conversion(b: &Builder, id: ExprId) -> bool {
    b.op_call(id).is_some_and(|call| call.op.is_any(CONVERSIONS))
}

/// A new variable with the type of `value`, and the name of the variable `named`.
fn var_like(b: &mut Builder, named: ExprId, value: ExprId) -> Result<ExprId> {
    let name = b.as_var(named).map_or_else(|| "input".into(), |var| var.name.clone());
    let ty = b.ty(value)?;
    Ok(b.var(&name, Some(ty)))
}

/// `root` with variables in place of some nodes. Unlike `substitute`, it does not claim that they are successors.
fn cut_at(b: &mut Builder, root: ExprId, vars: &IdMap<ExprId>) -> ExprId {
    Mapping::replacing(b, root, vars).get(root)
}

/// For each node that only converts parameters, the first of them.
fn converted_params(b: &Builder, main: &Function) -> IdMap<ExprId> {
    let mut sources: IdMap<ExprId> = main.params.iter().map(|&param| (param, param)).collect();
    for id in post_order(b, &[main.body]).into_iter().filter(|&id| is_conversion(b, id)) {
        let mut args = b[id].children();
        args.retain(|&arg| b.as_constant(arg).is_none());
        if let Some(first) = args.first().filter(|_| args.iter().all(|arg| sources.contains_key(arg))) {
            sources.insert(id, sources[first]);
        }
    }
    sources
}

/// Splits off the conversions of the parameters. The first function gives a tuple of the second's arguments.
fn cut_prefix(b: &mut Builder, main: &Function) -> Result<(Function, Function)> {
    let sources = converted_params(b, main);
    let mut operands = IdSet::default();
    for id in post_order(b, &[main.body]) {
        if b.op_call(id).is_some() && !is_conversion(b, id) {
            operands.extend(b[id].children().into_iter().filter(|arg| sources.contains_key(arg)));
        }
    }
    let mut cuts = post_order_where(b, &[main.body], &mut |id| !operands.contains(&id));
    cuts.retain(|id| operands.contains(id) || sources.get(id) == Some(id));

    let (mut vars, mut results, mut lets) = (IdMap::default(), Vec::new(), Vec::new());
    for &cut in &cuts {
        vars.insert(cut, var_like(b, sources[&cut], cut)?);
        if operands.contains(&cut) {
            let var = var_like(b, sources[&cut], cut)?;
            lets.push((var, cut));
            results.push(var);
        } else {
            results.push(cut);
        }
    }
    let rest = Function::new(cuts.iter().map(|cut| vars[cut]).collect(), cut_at(b, main.body, &vars));
    let results = b.tuple(&results);
    let body = bind(b, &lets, results);
    Ok((Function::new(free_vars(b, body), body), rest))
}

/// Splits off all that follows the last integers.
fn cut_suffix(b: &mut Builder, whole: Function, integers: &[DType]) -> Result<(Function, Function)> {
    let is_integer = |id| b.tensor_type(id).is_ok_and(|tensor| integers.contains(&tensor.dtype));
    let is_dataflow = |id| b.op_call(id).is_some() || matches!(b[id], Expr::Tuple(_) | Expr::Field { .. });
    let is_cut = |id| b.as_constant(id).is_none() && (is_integer(id) || !is_dataflow(id));
    let mut cuts = post_order_where(b, &[whole.body], &mut |id| !is_cut(id));
    cuts.retain(|&id| is_cut(id));
    if !cuts.iter().any(|&id| is_integer(id)) {
        cuts = vec![whole.body];
    }

    let result = if let [only] = cuts[..] { only } else { b.tuple(&cuts) };
    let ty = b.ty(result)?;
    let input = b.var("input", Some(ty));
    let mut vars = IdMap::default();
    for (index, &cut) in cuts.iter().enumerate() {
        vars.insert(cut, if cut == result { input } else { b.field(input, index) });
    }
    let suffix = Function::new(vec![input], cut_at(b, whole.body, &vars));
    Ok((Function::new(whole.params, result), suffix))
}

fn check_integral(b: &Builder, core: &Function, suffix: &Function, integers: &[DType]) -> Result<()> {
    let is_foreign = |part: &Type| part.as_tensor().is_some_and(|tensor| !integers.contains(&tensor.dtype));
    let calls_in = |function: &Function| {
        post_order(b, &[function.body]).into_iter().filter(|&id| b.op_call(id).is_some())
    };
    let in_core = calls_in(core).find_map(|id| {
        let mut types = b[id].children().into_iter().chain([id]).filter_map(|id| b.ty(id).ok());
        Some((id, format!("computes with {}", types.find(|ty| ty.contains(&is_foreign))?)))
    });
    let in_suffix = || Some((calls_in(suffix).find(|&id| !is_conversion(b, id))?, "stays float".into()));
    match in_core.or_else(in_suffix) {
        Some((id, fault)) => {
            Err(error!("partition_conversions is \"fully_integral\", but {} {fault}", b.describe(id))
                .at(b.span(id)))
        }
        None => Ok(()),
    }
}

fn bind(b: &mut Builder, lets: &[(ExprId, ExprId)], body: ExprId) -> ExprId {
    lets.iter().rev().fold(body, |body, &(var, value)| b.add(Expr::Let { var, value, body }))
}

/// The new `@main`, which calls the three parts in turn.
fn compose(b: &mut Builder, prefix: &Function, core_arity: usize) -> Result<Function> {
    let params = prefix.params.iter().map(|&param| var_like(b, param, param)).collect::<Result<Vec<_>>>()?;
    let mut lets = Vec::new();
    let mut call = |b: &mut Builder, function: &str, args: &[ExprId], result: &str| {
        let callee = b.add(Expr::Global(function.into()));
        let var = b.var(result, None);
        lets.push((var, b.apply(callee, args)));
        var
    };
    let inputs = call(b, "quantize_inputs", &params, "quantized_inputs");
    let fields: Vec<_> = (0..core_arity).map(|index| b.field(inputs, index)).collect();
    let outputs = call(b, "quantized_main", &fields, "quantized_outputs");
    let result = call(b, "dequantize_outputs", &[outputs], "dequantized_outputs");
    Ok(Function::new(params, bind(b, &lets, result)))
}
