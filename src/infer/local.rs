//! The type of one new node from those of its children, so that a rewrite never has to infer a whole graph.

use super::solver::join_tensors;
use crate::diagnostic::{Result, bail, error};
use crate::ir::{Arena, Callee, Expr, ExprId, FuncType, Module, TensorType, Type, Types};

/// `None` if that takes more than the children's types.
pub fn local_type(arena: &Arena, types: &Types, expr: &Expr) -> Result<Option<Type>> {
    let of = |id: &ExprId| types.get(id).cloned();
    let all = |ids: &[ExprId]| ids.iter().map(of).collect::<Option<Vec<_>>>();
    Ok(match expr {
        Expr::Var(var) => var.annotation.clone(),
        Expr::Global(_) | Expr::Constructor(_) => None,
        Expr::Constant(constant) => Some(TensorType::of(&constant.value).into()),
        Expr::Call(call) => match &call.callee {
            Callee::Op(op) => {
                let args: Vec<_> = call.args.iter().map(|arg| of(arg).unwrap_or(Type::Unknown(0))).collect();
                let constants: Vec<_> = call.args.iter().map(|&arg| arena.as_constant(arg)).collect();
                op.relate(&args, &constants, &call.attrs)?.result
            }
            Callee::Expr(callee) => match of(callee) {
                Some(Type::Func(func)) if func.type_params.is_empty() => Some(func.result.clone()),
                _ => None,
            },
            Callee::Opaque(_, result) => Some(Type::clone(result)),
        },
        Expr::Tuple(fields) => all(fields).map(|fields| Type::Tuple(fields.into())),
        Expr::Field { tuple, index } => of(tuple).map(|tuple| field_type(&tuple, *index)).transpose()?,
        Expr::Let { body, .. } => of(body),
        Expr::If { then, otherwise, .. } => match (of(then), of(otherwise)) {
            (Some(Type::Tensor(a)), Some(Type::Tensor(b))) => join_tensors(&a, &b).map(Type::from),
            (a, b) => a.or(b),
        },
        Expr::Match { clauses, .. } => clauses.iter().find_map(|clause| of(&clause.body)),
        Expr::Function(function) => {
            let result = function.result.clone().or_else(|| of(&function.body));
            let type_params = function.type_params.clone();
            all(&function.params)
                .zip(result)
                .map(|(params, result)| Type::Func(FuncType { type_params, params, result }.into()))
        }
        Expr::RefCreate(value) => of(value).map(|value| Type::Ref(value.into())),
        Expr::RefRead(cell) => of(cell).and_then(|cell| cell.parts().next().cloned()),
        Expr::RefWrite { .. } => Some(Type::unit()),
    })
}

pub(super) fn field_type(tuple: &Type, index: usize) -> Result<Type> {
    let Type::Tuple(fields) = tuple else {
        bail!("cannot take field {index} of {tuple}, which is not a tuple")
    };
    let missing = || {
        error!("there is no field {index} in {tuple}; its fields count from 0, and it has {}", fields.len())
    };
    fields.get(index).cloned().ok_or_else(missing)
}

pub(super) fn constructor_type(module: &Module, name: &str) -> Result<Type> {
    let (def, constructor) =
        module.constructor(name).ok_or_else(|| error!("unknown constructor `{name}`"))?;
    let result = Type::Data(def.name.clone(), def.params.iter().cloned().map(Type::Param).collect());
    Ok(Type::Func(
        FuncType { type_params: def.params.clone(), params: constructor.fields.clone(), result }.into(),
    ))
}
