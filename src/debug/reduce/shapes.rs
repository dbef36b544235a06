//! Smaller shapes: every axis of one size becomes shorter, in all variables and constants at once.

use std::collections::BTreeSet;

use ndarray::Slice;

use crate::ir::{Arena, Call, Dim, Expr, ExprId, Function, IdMap, OpCall, TensorType, Type};
use crate::ops::nn::{PoolGeometry, Window};
use crate::rewrite::Builder;
use crate::samples::Data;
use crate::tensor::Tensor;

pub struct Shrink {
    from: usize,
    to: usize,
    /// Only this axis, for when two axes have the same size by chance.
    axis: Option<usize>,
    /// Keeps the end of the data rather than its start.
    keep_end: bool,
}

pub fn all(arena: &Arena, nodes: &[ExprId]) -> Vec<Shrink> {
    let shape = |id: &ExprId| arena.as_var(*id)?.annotation.as_ref()?.as_tensor()?.known_shape();
    let axes = nodes.iter().filter_map(shape).flat_map(|shape| shape.into_iter().enumerate());
    let sizes = axes.filter_map(|(axis, size)| Some((axis, usize::try_from(size).ok()?)));
    let targets: BTreeSet<_> = sizes.flat_map(|(axis, size)| [(None, size), (Some(axis), size)]).collect();
    let mut shrinks = Vec::new();
    for (axis, from) in targets {
        for to in BTreeSet::from([1, 2, from.div_ceil(2)]).into_iter().filter(|to| (1..from).contains(to)) {
            shrinks.extend([false, true].map(|keep_end| Shrink { from, to, axis, keep_end }));
        }
    }
    shrinks
}

/// Whether `id` is a pool whose window is larger than its data. TVM allows that, but it makes a confusing repro.
pub fn overhangs(b: &Builder, id: ExprId) -> bool {
    let check = |call: OpCall| {
        let data = b.tensor_type(*call.args.first()?).ok()?;
        let pool = PoolGeometry::new(call.op, &data, &call.attrs).ok()?;
        let room = |(&axis, window): (&usize, &Window)| {
            data.shape[axis] + window.before + window.after - window.extent()
        };
        Some(pool.axes.iter().zip(&pool.windows).filter_map(|pair| room(pair).known()).any(|room| room < 0))
    };
    b.op_call(id).filter(|call| call.attrs.find("pool_size").is_some()).and_then(check).unwrap_or_default()
}

impl Shrink {
    /// The smaller form of `rebuilt`, which is `old` on smaller operands.
    pub fn rewrite(
        &self,
        b: &mut Builder,
        old: ExprId,
        rebuilt: ExprId,
        sources: &mut IdMap<Data>,
    ) -> Option<ExprId> {
        match b[rebuilt].clone() {
            Expr::Var(var) => {
                let new = b.var(&var.name, var.annotation.map(|ty| self.ty(&ty)));
                let source = match sources.get(&old) {
                    Some(Data::Given(tensor)) => self.tensor(tensor).map(Data::Given),
                    other => other.cloned(),
                };
                sources.extend(source.map(|source| (new, source)));
                Some(new)
            }
            Expr::Constant(constant) => Some(b.derived_constant(self.tensor(&constant.value)?, &[old])),
            Expr::Function(function) => {
                Some(b.function(Function { result: None, ..Function::clone(&function) }))
            }
            Expr::Call(call) if self.axis.is_none() => {
                let counts = ["channels", "units", "groups"]
                    .into_iter()
                    .filter(|name| call.attrs.optional(name).as_int() == Some(self.from as i64));
                let attrs = counts.fold(call.attrs.clone(), |attrs, name| attrs.with(name, self.to));
                Some(b.add(Expr::Call(Call { attrs, ..call })))
            }
            _ => None,
        }
    }

    fn applies(&self, axis: usize, size: i64) -> bool {
        size == self.from as i64 && self.axis.is_none_or(|only| only == axis)
    }

    fn ty(&self, ty: &Type) -> Type {
        let Some(TensorType { dtype, shape }) = ty.as_tensor() else {
            return ty.map_parts(&mut |part| self.ty(part));
        };
        let shrink = |(axis, &dim): (usize, &Dim)| {
            if dim.known().is_some_and(|size| self.applies(axis, size)) {
                Dim::Known(self.to as i64)
            } else {
                dim
            }
        };
        Type::tensor(*dtype, shape.iter().enumerate().map(shrink).collect::<Vec<_>>())
    }

    fn tensor(&self, tensor: &Tensor) -> Option<Tensor> {
        let kept = Slice::from(if self.keep_end { self.from - self.to..self.from } else { 0..self.to });
        let slice = |axis: ndarray::AxisDescription| {
            if self.applies(axis.axis.0, axis.len as i64) { kept } else { Slice::from(..) }
        };
        tensor.pick(tensor.positions().ok()?.slice_each_axis(slice)).ok()
    }
}
