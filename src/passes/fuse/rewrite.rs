//! Turns each group into a primitive function and a call of it.

use rustc_hash::FxHashMap;

use super::graph::{Graph, is_sealed};
use super::groups::Groups;
use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, Function, IdMap, Op, attrs};
use crate::passes::tuple_types::TupleTypes;
use crate::rewrite::{Builder, Mapping, Remark, list_in_words};

/// Operators that only change a shape. TVM's executors run a function of these without a kernel.
const RESHAPES: &[&str] = &[
    "reshape",
    "contrib_reverse_reshape",
    "expand_dims",
    "squeeze",
    "nn.batch_flatten",
    "dyn.reshape",
    "dyn.squeeze",
];

/// A function whose last node has not been reached yet.
#[derive(Default)]
struct Draft {
    params: Vec<ExprId>,
    args: Vec<ExprId>,
    param_of: IdMap<ExprId>,
    ops: Vec<Op>,
}

pub fn outline_groups(b: &mut Builder, graph: &Graph, groups: &Groups, link_params: bool) -> Result<ExprId> {
    let mut mapping = Mapping::default();
    let mut drafts = FxHashMap::<usize, Draft>::default();
    let mut last = ExprId(0);
    let mut tuple_types = TupleTypes::default();
    for (index, node) in graph.nodes.iter().enumerate() {
        let (old, group) = (node.id, groups.root(index));
        let in_group = |id: ExprId| groups.root(graph.position[&id]) == group;
        let call = b.op_call(old);
        let is_outlined = match b[old] {
            Expr::Tuple(_) => group != index,
            Expr::Field { tuple, .. } => group != index || in_group(tuple),
            _ => call.as_ref().is_some_and(|call| call.op != "on_device"),
        };
        last = if let Some(barrier) = b.call_of(old, "annotation.stop_fusion") {
            mapping.get(barrier.args[0])
        } else if is_outlined {
            let draft = drafts.entry(group).or_default();
            draft.ops.extend(call.map(|call| call.op));
            let mut params = IdMap::default();
            for operand in b[old].children().into_iter().filter(|&operand| !in_group(operand)) {
                let arg = mapping.get(operand);
                if !draft.param_of.contains_key(&arg) {
                    tuple_types.repeat(b, operand).map_err(|cause| cause.at(b.span(operand)))?;
                }
                if !link_params || b.as_constant(arg).is_none() {
                    params.insert(operand, draft.param(b, operand, arg)?);
                }
            }
            let inner = b
                .rebuild(old, &mut |child| params.get(&child).copied().unwrap_or_else(|| mapping.get(child)));
            if group == index { std::mem::take(draft).finish(b, old, inner)? } else { inner }
        } else if is_sealed(b, old) {
            old
        } else {
            mapping.rebuild(b, old)
        };
        mapping.set(old, last);
        b.replaced(old, last);
    }
    Ok(last)
}

impl Draft {
    fn param(&mut self, b: &mut Builder, operand: ExprId, arg: ExprId) -> Result<ExprId> {
        if let Some(&param) = self.param_of.get(&arg) {
            return Ok(param);
        }
        b.begin("parameter", &[operand]);
        let param = b.var(&format!("p{}", self.params.len()), Some(b.ty(operand)?));
        self.params.push(param);
        self.args.push(arg);
        self.param_of.insert(arg, param);
        Ok(param)
    }

    fn finish(self, b: &mut Builder, old: ExprId, body: ExprId) -> Result<ExprId> {
        let mut attrs = attrs![Primitive = i64::from(!self.ops.is_empty())];
        let only_reshapes = !self.ops.is_empty() && self.ops.iter().all(|op| op.is_any(RESHAPES));
        if only_reshapes && self.params.iter().all(|&param| b.tensor_type(param).is_ok()) {
            attrs = attrs.with("relay.reshape_only", 1);
        }
        if self.ops.len() > 1 {
            b.remark(Remark::applied(old, format!("Fused {} into one function.", list_in_words(&self.ops))));
        }
        b.begin("fuse", &[old]);
        let function =
            b.function(Function { result: Some(b.ty(old)?), attrs, ..Function::new(self.params, body) });
        Ok(b.apply(function, &self.args))
    }
}
