//! The dataflow of a function as fusion sees it: each node and each edge has a pattern kind.

use crate::ir::{Call, Callee, Expr, ExprId, IdMap, Type, post_order_where};
use crate::ops::Fusion;
use crate::rewrite::Builder;
use crate::tensor::DType;

/// Nodes are numbered children first, so the function itself is the last.
pub struct Graph {
    pub nodes: Vec<Node>,
    pub position: IdMap<usize>,
}

pub struct Node {
    pub id: ExprId,
    pub kind: Fusion,
    /// Whether it is a tuple of tensors, whose fields can fuse with it.
    is_flat_tuple: bool,
    /// Whether it is a call of an operator.
    pub is_op: bool,
    pub users: Vec<usize>,
    /// The use that fuses least freely.
    pub hardest_use: Option<(Fusion, usize)>,
    /// A node that needs this value but that fusion does not look through, such as a `let`.
    pub held_by: Option<usize>,
    /// The operands of a call or a tuple, other than variables.
    pub computed_operands: Vec<usize>,
    /// What TVM counts towards `max_function_args` for this node alone.
    pub arg_count: usize,
    /// The `?` sizes of a call's result, which are passed as arguments too.
    pub unknown_sizes: usize,
}

/// A function whose body is not fused any further.
pub fn is_sealed(b: &Builder, id: ExprId) -> bool {
    b.as_function(id)
        .is_some_and(|function| function.is_primitive() || function.attrs.find("Compiler").is_some())
}

impl Graph {
    pub fn new(b: &Builder, root: ExprId) -> Graph {
        let order = post_order_where(b, &[root], &mut |id| !is_sealed(b, id));
        let mut graph = Graph {
            nodes: Vec::with_capacity(order.len()),
            position: order.iter().copied().zip(0..).collect(),
        };
        for id in order {
            graph.add(b, id);
        }
        graph
    }

    fn add(&mut self, b: &Builder, id: ExprId) {
        let (here, kind) = (self.nodes.len(), self.kind_of(b, id));
        let operands = match &b[id] {
            Expr::Call(Call { args, .. }) => &args[..],
            Expr::Tuple(fields) => fields,
            _ => &[],
        };
        let passed_in = operands.iter().filter(|&&arg| matches!(b[arg], Expr::Var(_) | Expr::Field { .. }));
        self.nodes.push(Node {
            id,
            kind,
            is_flat_tuple: b.ty(id).is_ok_and(|ty| ty.parts().all(|part| part.as_tensor().is_some())),
            is_op: b.op_call(id).is_some(),
            users: Vec::new(),
            hardest_use: None,
            held_by: None,
            computed_operands: operands
                .iter()
                .filter(|&&arg| b.as_var(arg).is_none())
                .map(|arg| self.position[arg])
                .collect(),
            arg_count: passed_in.map(|&arg| kernel_args(b, arg)).sum(),
            unknown_sizes: if matches!(b[id], Expr::Call(_)) { unknown_sizes(b, id).0 } else { 0 },
        });
        let children = if is_sealed(b, id) { Vec::new() } else { b[id].children() };
        for child in children {
            let node = &mut self.nodes[self.position[&child]];
            match edge_kind(b, id, kind, child) {
                Some(edge) => {
                    node.users.push(here);
                    node.hardest_use = node.hardest_use.max(Some((edge, here)));
                }
                None => node.held_by = node.held_by.or(Some(here)),
            }
        }
    }

    fn kind_of(&self, b: &Builder, id: ExprId) -> Fusion {
        use DType::*;
        match &b[id] {
            Expr::Call(Call { callee: Callee::Op(op), .. }) if !has_computed_shape(b, id) => op.fusion,
            // The scalars that TVM's code generator can write as literals.
            Expr::Constant(constant)
                if constant.value.rank() == 0
                    && matches!(constant.value.dtype(), Int32 | Int64 | Float32 | Float64 | Bool) =>
            {
                Fusion::Elementwise
            }
            Expr::Tuple(_) => Fusion::Tuple,
            Expr::Field { tuple, .. } if self.nodes[self.position[tuple]].is_flat_tuple => Fusion::Injective,
            _ => Fusion::Opaque,
        }
    }
}

/// Whether the shape of a call's result depends on the values of its operands, which a kernel must know first.
pub fn has_computed_shape(b: &Builder, id: ExprId) -> bool {
    b.op_call(id).is_some_and(|call| {
        let reads_values =
            call.op.is_dynamic() || call.op.is_any(&["arange", "argwhere", "broadcast_to", "stft"]);
        reads_values && b.ty(id).is_ok_and(|ty| ty.is_dynamic())
    })
}

/// `None` if fusion does not look through this use.
fn edge_kind(b: &Builder, user: ExprId, kind: Fusion, operand: ExprId) -> Option<Fusion> {
    let shape = |id| b.tensor_type(id).ok().map(|ty| ty.shape);
    match &b[user] {
        Expr::Call(Call { callee: Callee::Expr(callee), .. }) if *callee == operand => None,
        Expr::Call(_)
            if kind == Fusion::Broadcast && shape(user).is_some() && shape(user) == shape(operand) =>
        {
            Some(Fusion::Elementwise)
        }
        Expr::Call(_) => Some(kind),
        Expr::Tuple(_) => shape(operand).map(|_| Fusion::Injective),
        Expr::Field { .. } if kind == Fusion::Injective => Some(kind),
        _ => None,
    }
}

/// How many sizes of a tensor are `?`, and its rank.
fn unknown_sizes(b: &Builder, id: ExprId) -> (usize, usize) {
    match b.ty(id) {
        Ok(Type::Tensor(ty)) => (ty.shape.iter().filter(|dim| dim.known().is_none()).count(), ty.rank()),
        _ => (0, 0),
    }
}

/// A tensor with `?` in its shape comes with those sizes and with its strides.
fn kernel_args(b: &Builder, id: ExprId) -> usize {
    match unknown_sizes(b, id) {
        (0, _) => 1,
        (sizes, strides) => 1 + sizes + strides,
    }
}
