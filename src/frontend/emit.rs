//! Short ways to build Relay for tensors whose shapes are all known.

use std::ops::{Deref, DerefMut};

use crate::diagnostic::{Result, error};
use crate::ir::{Dim, Expr, ExprId, IdMap, TensorType, attrs, post_order_where};
use crate::rewrite::Builder;
use crate::tensor::{DType, Tensor, Value};

pub fn tensor_type(dtype: DType, shape: &[i64]) -> TensorType {
    TensorType::new(dtype, shape.iter().copied().map(Dim::Known).collect::<Vec<_>>())
}

pub struct Emitter<'a>(pub Builder<'a>);

impl<'a> Deref for Emitter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.0
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Emitter<'_> {
    /// An error if the tensor could not be allocated, so products of the sizes do not overflow.
    pub fn shape(&self, x: ExprId) -> Result<Vec<i64>> {
        Ok(self.tensor_type(x)?.concrete_shape()?.into_iter().map(|size| size as i64).collect())
    }

    pub fn rank(&self, x: ExprId) -> Result<usize> {
        Ok(self.tensor_type(x)?.rank())
    }

    pub fn dtype(&self, x: ExprId) -> Result<DType> {
        Ok(self.tensor_type(x)?.dtype)
    }

    /// The value of a constant, or of a short computation on small ones, such as arithmetic on sizes.
    pub fn evaluate(&self, x: ExprId) -> Option<Tensor> {
        const MOST_NODES: usize = 256;
        const MOST_ELEMENTS: i64 = 4096;
        let mut nodes = 0;
        let order = post_order_where(self, &[x], &mut |_| {
            nodes += 1;
            nodes <= MOST_NODES
        });
        let mut values = IdMap::<Value>::default();
        for id in order {
            let of =
                |ids: &[ExprId]| ids.iter().map(|id| values.get(id).cloned()).collect::<Option<Vec<_>>>();
            let value = match &self[id] {
                Expr::Constant(constant) => constant.value.clone().into(),
                Expr::Tuple(fields) => Value::Tuple(of(fields)?.into()),
                Expr::Field { tuple, index } => match values.get(tuple)? {
                    Value::Tuple(fields) => fields.get(*index)?.clone(),
                    Value::Tensor(_) => return None,
                },
                _ => {
                    let call = self.op_call(id)?;
                    let is_large = |&id: &ExprId| {
                        self.shape(id).is_ok_and(|shape| shape.iter().product::<i64>() > MOST_ELEMENTS)
                    };
                    if is_large(&id) || call.args.iter().any(is_large) {
                        return None;
                    }
                    call.op.evaluate(&of(&call.args)?, &call.attrs).ok()?.value
                }
            };
            values.insert(id, value);
        }
        values.get(&x)?.tensor().ok().cloned()
    }

    /// A scalar of the dtype of `x`.
    pub fn like(&mut self, x: ExprId, value: f64) -> Result<ExprId> {
        let dtype = self.dtype(x)?;
        self.scalar(dtype, value)
    }

    pub fn unary(&mut self, op: &str, x: ExprId) -> Result<ExprId> {
        self.op(op, &[x])
    }

    pub fn binary(&mut self, op: &str, a: ExprId, b: ExprId) -> Result<ExprId> {
        self.op(op, &[a, b])
    }

    /// `op(x, value)`, left out where that is `x`.
    pub fn with(&mut self, op: &str, x: ExprId, value: f64) -> Result<ExprId> {
        if matches!((op, value), ("multiply" | "divide", 1.0) | ("add" | "subtract", 0.0)) {
            return Ok(x);
        }
        let value = self.like(x, value)?;
        self.binary(op, x, value)
    }

    /// `op(value, x)`
    pub fn before(&mut self, op: &str, value: f64, x: ExprId) -> Result<ExprId> {
        let value = self.like(x, value)?;
        self.binary(op, value, x)
    }

    pub fn clip(&mut self, x: ExprId, least: f64, most: f64) -> Result<ExprId> {
        self.call("clip", &[x], attrs![a_min = least, a_max = most])
    }

    pub fn convert(&mut self, x: ExprId, dtype: DType) -> Result<ExprId> {
        if self.dtype(x)? == dtype { Ok(x) } else { self.cast(x, dtype) }
    }

    /// As PyTorch's functions of reals take integers.
    pub fn floating(&mut self, x: ExprId) -> Result<ExprId> {
        if self.dtype(x)?.is_float() { Ok(x) } else { self.cast(x, DType::Float32) }
    }

    pub fn reshape(&mut self, x: ExprId, shape: &[i64]) -> Result<ExprId> {
        if self.shape(x)? == shape {
            return Ok(x);
        }
        self.call("reshape", &[x], attrs![newshape = shape, allowzero = shape.contains(&0)])
    }

    pub fn permute(&mut self, x: ExprId, axes: &[usize]) -> Result<ExprId> {
        if axes.is_sorted() { Ok(x) } else { self.call("transpose", &[x], attrs![axes = axes]) }
    }

    pub fn broadcast(&mut self, x: ExprId, shape: &[i64]) -> Result<ExprId> {
        match self.shape(x)? {
            own if own == shape => Ok(x),
            own if own.is_empty() && self.as_constant(x).is_some() => {
                let dtype = self.dtype(x)?;
                self.call("full", &[x], attrs![shape = shape, dtype = dtype])
            }
            _ => self.call("broadcast_to", &[x], attrs![shape = shape]),
        }
    }

    pub fn slice(&mut self, x: ExprId, axis: usize, start: i64, end: i64, step: i64) -> Result<ExprId> {
        if (start, step) == (0, 1) && self.shape(x)?.get(axis) == Some(&end) {
            return Ok(x);
        }
        self.call(
            "strided_slice",
            &[x],
            attrs![begin = [start], end = [end], strides = [step], axes = [axis]],
        )
    }

    pub fn concatenate(&mut self, parts: &[ExprId], axis: usize) -> Result<ExprId> {
        if let &[only] = parts {
            return Ok(only);
        }
        let parts = self.tuple(parts);
        self.call("concatenate", &[parts], attrs![axis = axis])
    }

    pub fn stack(&mut self, parts: &[ExprId], axis: usize) -> Result<ExprId> {
        let parts = self.tuple(parts);
        self.call("stack", &[parts], attrs![axis = axis])
    }

    /// `x` cut into `N` equal parts.
    pub fn sections<const N: usize>(&mut self, x: ExprId, axis: i64) -> Result<[ExprId; N]> {
        let parts = self.call("split", &[x], attrs![indices_or_sections = N, axis = axis])?;
        Ok(std::array::from_fn(|index| self.field(parts, index)))
    }

    /// Each slice of `x` along `axis`, without that axis.
    pub fn unbind(&mut self, x: ExprId, axis: usize) -> Result<Vec<ExprId>> {
        let count = *self.shape(x)?.get(axis).ok_or_else(|| error!("its operand has no axis {axis}"))?;
        if count == 0 {
            return Ok(Vec::new());
        }
        let parts = self.call("split", &[x], attrs![indices_or_sections = count, axis = axis])?;
        let slice = |index| {
            let part = self.field(parts, index);
            self.call("squeeze", &[part], attrs![axis = [axis]])
        };
        (0..count as usize).map(slice).collect()
    }

    /// The slices of `x` along `axis` that `position` picks for each of `count` places.
    pub fn pick(
        &mut self,
        x: ExprId,
        axis: usize,
        count: i64,
        position: &dyn Fn(i64) -> i64,
    ) -> Result<ExprId> {
        let count = usize::try_from(count).map_err(|_| error!("the size {count} is out of range"))?;
        let indices = Tensor::from_int_fn(DType::Int32, &[count], |index| position(index as i64).into())?;
        let indices = self.constant(indices);
        self.call("take", &[x, indices], attrs![axis = axis])
    }

    /// A vector, shaped to broadcast along `axis` of a tensor of rank `rank`.
    pub fn along(&mut self, vector: ExprId, axis: usize, rank: usize) -> Result<ExprId> {
        let mut shape = vec![1; rank.saturating_sub(axis).max(1)];
        shape[0] = self.shape(vector)?.iter().product();
        self.reshape(vector, &shape)
    }
}
