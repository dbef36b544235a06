//! Calls that fail on sizes which were only assumed. The mistake may be ours, so the program still opens.

use super::check::Checker;
use crate::diagnostic::Diagnostic;
use crate::ir::{Dim, ExprId, IdSet, Type};

/// A call to make opaque.
pub struct Unchecked {
    pub id: ExprId,
    /// No operator has it, so that the printed program reads back.
    pub name: String,
    pub result: Type,
    pub warning: Diagnostic,
}

/// The failed calls that come after an `assumed` node, and that would be right with other sizes.
pub fn unchecked_calls(checker: &mut Checker, assumed: &[(ExprId, Type)]) -> Vec<Unchecked> {
    if assumed.is_empty() || checker.errors.is_empty() {
        return Vec::new();
    }
    let arena = checker.arena;
    let mut doubtful: IdSet = assumed.iter().map(|&(id, _)| id).collect();
    for &id in &checker.order {
        if arena[id].children().iter().any(|child| doubtful.contains(child)) {
            doubtful.insert(id);
        }
    }
    let errors = checker.errors.clone().into_iter().filter(|(id, _)| doubtful.contains(id));
    let unchecked = |(id, error): (ExprId, Diagnostic)| {
        let call = arena.op_call(id)?;
        let args: Option<Vec<_>> = call.args.iter().map(|&arg| Some(opened(&checker.known(arg)?))).collect();
        let constants: Vec<_> = call.args.iter().map(|&arg| arena.as_constant(arg)).collect();
        let result = call.op.relate(&args?, &constants, &call.attrs).ok()?.result?;
        let name = format!("unchecked.{}", call.op);
        let message = format!(
            "{}. These sizes follow from assumed types, so the call is kept as `{name}`, which cannot be run",
            error.message
        );
        Some(Unchecked { id, name, result, warning: Diagnostic::warning(message).at(error.span) })
    };
    errors.filter_map(unchecked).collect()
}

/// With `?` for every size.
fn opened(ty: &Type) -> Type {
    match ty {
        Type::Tensor(tensor) => Type::tensor(tensor.dtype, vec![Dim::Any; tensor.rank()]),
        Type::Tuple(fields) => Type::Tuple(fields.iter().map(opened).collect()),
        other => other.clone(),
    }
}
