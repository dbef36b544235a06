//! Computes at import what depends only on constants and on known shapes, as TVM's importer does after each node.
//! That is what turns shape arithmetic into static attributes.

use rustc_hash::FxHashSet;

use crate::ir::{Expr, ExprId, IdMap, OpCall, Type};
use crate::limits::FOLDED_BYTES;
use crate::ops::tensor::{static_form, with_static_attr};
use crate::rewrite::Builder;
use crate::tensor::{Tensor, Value};

/// The simplest form of a node whose children are folded.
pub fn fold(b: &mut Builder, id: ExprId) -> ExprId {
    if let Expr::Field { tuple, index } = b[id]
        && let Expr::Tuple(fields) = &b[tuple]
    {
        return fields.get(index).copied().unwrap_or(id);
    }
    let Some(call) = b.op_call(id) else { return id };
    if let Some(simpler) = make_static(b, &call) {
        return fold(b, simpler);
    }
    // A call that fails stays, since a run may never reach it.
    evaluate(b, &call).map_or(id, |value| constant(b, &value))
}

/// Folds the nodes from `first` on, which were built without folding, and gives what became of `roots`.
pub fn fold_since(b: &mut Builder, first: usize, roots: &[ExprId]) -> Vec<ExprId> {
    let mut folded = IdMap::default();
    for old in (first..b.node_count()).map(|index| ExprId(index as u32)) {
        let expr = b[old].map_children(&mut |child| folded.get(&child).copied().unwrap_or(child));
        let rebuilt = if expr.children() == b[old].children() { old } else { b.add(expr) };
        folded.insert(old, fold(b, rebuilt));
    }
    roots.iter().map(|root| *folded.get(root).unwrap_or(root)).collect()
}

/// Forgets the nodes from `first` on that `roots` do not need, and gives the new ids of the others. They must all
/// have the builder's present origin.
pub fn drop_unused(b: &mut Builder, first: usize, roots: &[ExprId]) -> IdMap<ExprId> {
    let mut needed: FxHashSet<_> = roots.iter().copied().collect();
    let mut kept = Vec::new();
    for old in (first..b.node_count()).rev().map(|index| ExprId(index as u32)) {
        if needed.contains(&old) {
            needed.extend(b[old].children());
            kept.push((old, b[old].clone()));
        }
    }
    b.truncate(first);
    let mut moved = IdMap::default();
    for (old, expr) in kept.into_iter().rev() {
        let new = b.add(expr.map_children(&mut |child| moved.get(&child).copied().unwrap_or(child)));
        moved.insert(old, new);
    }
    moved
}

fn make_static(b: &mut Builder, call: &OpCall) -> Option<ExprId> {
    let form = static_form(call.op)?;
    let (mut args, mut attrs) = (Vec::new(), call.attrs.without("axes"));
    for (name, &arg) in call.op.args.iter().zip(&call.args) {
        if form.args.contains(name) {
            args.push(arg);
        } else {
            attrs = with_static_attr(form, &attrs, name, b.as_constant(arg)?).ok()?;
        }
    }
    b.call(form, &args, attrs).ok()
}

fn evaluate(b: &Builder, call: &OpCall) -> Option<Value> {
    if call.op == "shape_of" || call.op == "ndarray_size" {
        let sizes = b.tensor_type(call.args[0]).ok()?.known_shape()?;
        let dtype = b.tensor_type(call.id).ok()?.dtype;
        let count = sizes.iter().try_fold(1, |count, size| size.checked_mul(count))?;
        let tensor = match call.op == "shape_of" {
            true => Tensor::from_ints(dtype, &[sizes.len()], &sizes),
            false => Tensor::from_ints(dtype, &[], &[count]),
        };
        return tensor.ok().map(Value::from);
    }
    // TVM keeps these. Quantized weights must stay integers for the passes that follow.
    if call.args.is_empty() || call.op.is_quantized || call.op == "nn.dropout" {
        return None;
    }
    let args = call.args.iter().map(|&arg| value_of(b, arg)).collect::<Option<Vec<_>>>()?;
    let operand_bytes: usize = args.iter().flat_map(Value::flatten).map(|arg| arg.bytes().len()).sum();
    if bytes(&b.ty(call.id).ok()?) > operand_bytes.max(FOLDED_BYTES) as u64 {
        return None;
    }
    Some(call.op.evaluate(&args, &call.attrs).ok()?.value)
}

fn bytes(ty: &Type) -> u64 {
    let Some(tensor) = ty.as_tensor() else { return ty.parts().map(bytes).fold(0, u64::saturating_add) };
    let sizes = tensor.shape.iter().map(|size| size.known().unwrap_or(1) as u64);
    sizes.fold(tensor.dtype.size() as u64, u64::saturating_mul)
}

fn value_of(b: &Builder, id: ExprId) -> Option<Value> {
    let tensor = |&id: &ExprId| b.as_constant(id).cloned().map(Value::from);
    match &b[id] {
        Expr::Tuple(fields) => fields.iter().map(tensor).collect::<Option<_>>().map(Value::Tuple),
        _ => tensor(&id),
    }
}

fn constant(b: &mut Builder, value: &Value) -> ExprId {
    match value {
        Value::Tensor(tensor) => b.constant(tensor.clone()),
        Value::Tuple(fields) => {
            let fields: Vec<_> = fields.iter().map(|field| constant(b, field)).collect();
            b.tuple(&fields)
        }
    }
}
