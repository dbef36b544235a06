//! Until 0.8, TVM printed int64 and float64 numbers without a suffix. Without a type comment, only their use tells.

use super::check::Checker;
use super::comments::Hints;
use crate::ir::{Call, Callee, Expr, ExprId, IdSet, Type};
use crate::ops::Fusion;
use crate::tensor::{DType, Tensor};

/// The bare numbers behind the nodes that failed, each as the wide dtype that its node works in.
pub fn widened_numbers(checker: &mut Checker, hints: &Hints) -> Vec<(ExprId, Tensor)> {
    if hints.bare_numbers.is_empty() {
        return Vec::new();
    }
    let failed: Vec<_> = checker.errors.keys().copied().collect();
    let mut stack: Vec<_> = failed.into_iter().flat_map(|id| wanted_dtypes(checker, id)).collect();
    let (mut seen, mut widened) = (IdSet::default(), Vec::new());
    while let Some((id, wide)) = stack.pop() {
        let is_narrow = |part: &Type| {
            part.as_tensor()
                .is_some_and(|ty| ty.dtype == DType::Int32 || ty.dtype == DType::Float32 && wide.is_float())
        };
        if !seen.insert(id) || !checker.known(id).is_some_and(|ty| ty.contains(&is_narrow)) {
            continue;
        }
        if let Ok(index) = hints.bare_numbers.binary_search_by_key(&id, |&(id, _)| id) {
            let value = Tensor::from_floats(wide, &[], &[hints.bare_numbers[index].1]);
            widened.extend(value.map(|value| (id, value)));
        }
        stack.extend(dtype_sources(&checker.arena[id]).into_iter().map(|source| (source, wide)));
    }
    widened
}

/// The operands of a node, each with the wide dtype of its parameter, of a `dtype` attribute or of a neighbour.
fn wanted_dtypes(checker: &mut Checker, id: ExprId) -> Vec<(ExprId, DType)> {
    let expr = &checker.arena[id];
    let mut context = Vec::new();
    match expr {
        Expr::Call(Call { callee: Callee::Expr(callee), args, .. }) => {
            let Some(Type::Func(func)) = checker.resolved(*callee).ok() else { return Vec::new() };
            let wanted = |(&arg, param)| Some((arg, wide_dtype(param)?));
            return args.iter().zip(&func.params).filter_map(wanted).collect();
        }
        Expr::Call(call) if call.attrs.find("dtype").is_some() => {
            context.extend(call.attrs.dtype("dtype").map(|dtype| Type::tensor(dtype, [])));
        }
        _ => {}
    }
    let operands = expr.children();
    context.extend(operands.iter().filter_map(|&operand| checker.known(operand)));
    let Some(wide) = context.iter().find_map(wide_dtype) else { return Vec::new() };
    operands.into_iter().map(|operand| (operand, wide)).collect()
}

fn wide_dtype(ty: &Type) -> Option<DType> {
    let holds = |dtype| ty.contains(&|part| part.as_tensor().is_some_and(|ty| ty.dtype == dtype));
    [DType::Float64, DType::Int64].into_iter().find(|&dtype| holds(dtype))
}

/// The operands that a node has its dtype from.
fn dtype_sources(expr: &Expr) -> Vec<ExprId> {
    match expr {
        Expr::Tuple(fields) => fields.to_vec(),
        Expr::Call(Call { callee: Callee::Op(op), args, attrs }) if attrs.find("dtype").is_none() => {
            let count = if op.fusion == Fusion::Broadcast { args.len() } else { 1 };
            args.iter().copied().take(count).collect()
        }
        _ => Vec::new(),
    }
}
