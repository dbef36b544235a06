//! How an integer tensor stands for a real one.

use rustc_hash::FxHashSet;

use crate::diagnostic::Result;
use crate::ir::{Dim, Expr, ExprId, OpCall, attrs};
use crate::passes::qnn::support::fold_quietly;
use crate::rewrite::Builder;
use crate::tensor::{DType, Tensor};

/// TVM's `TensorAffineType`.
#[derive(Clone, Copy)]
pub struct Affine {
    pub scale: ExprId,
    pub zero_point: ExprId,
    pub dtype: DType,
    /// The axis along which the scale and zero point vary, if they are vectors.
    pub axis: i64,
}

impl Affine {
    /// From a `qnn.quantize` or `qnn.dequantize`, whose integer side is the node `integers`.
    pub fn of(b: &Builder, call: &OpCall, integers: ExprId) -> Result<Affine> {
        let dtype = b.tensor_type(integers)?.dtype;
        Ok(Affine { scale: call.args[1], zero_point: call.args[2], dtype, axis: call.attrs.int("axis") })
    }

    pub fn folded(self, b: &mut Builder) -> Result<Affine> {
        Ok(Affine {
            scale: fold_quietly(b, self.scale)?,
            zero_point: fold_quietly(b, self.zero_point)?,
            ..self
        })
    }

    /// The number of scales, if there are several.
    pub fn channels(self, b: &Builder) -> Result<Option<i64>> {
        Ok(b.tensor_type(self.scale)?
            .shape
            .first()
            .and_then(|size: &Dim| size.known())
            .filter(|&size| size > 1))
    }

    /// Equal in every respect, the axis included.
    pub fn equals(self, b: &Builder, other: Affine) -> bool {
        (self.dtype, self.axis) == (other.dtype, other.axis)
            && computes_same(b, self.scale, other.scale)
            && computes_same(b, self.zero_point, other.zero_point)
    }

    /// Whether the scales, and the zero points, are equal but for rounding.
    pub fn is_near(self, b: &mut Builder, other: Affine) -> Result<bool> {
        let (this, other) = (self.folded(b)?, other.folded(b)?);
        let near = |x, y| match b.as_constant(x).zip(b.as_constant(y)) {
            Some((x, y)) => all_close(x, y),
            None => computes_same(b, x, y),
        };
        Ok(near(this.scale, other.scale) && near(this.zero_point, other.zero_point))
    }

    /// Whether integers need no conversion from one to the other.
    pub fn matches(self, b: &mut Builder, other: Affine) -> Result<bool> {
        Ok(self.dtype == other.dtype && self.is_near(b, other)?)
    }

    pub fn requantize(self, b: &mut Builder, value: ExprId, to: Affine) -> Result<ExprId> {
        let args = [value, self.scale, self.zero_point, to.scale, to.zero_point];
        b.call("qnn.requantize", &args, attrs![axis = self.axis, out_dtype = to.dtype])
    }

    pub fn quantize(self, b: &mut Builder, value: ExprId, axis: i64) -> Result<ExprId> {
        b.call(
            "qnn.quantize",
            &[value, self.scale, self.zero_point],
            attrs![out_dtype = self.dtype, axis = axis],
        )
    }

    pub fn dequantize(self, b: &mut Builder, value: ExprId, dtype: DType) -> Result<ExprId> {
        b.call(
            "qnn.dequantize",
            &[value, self.scale, self.zero_point],
            attrs![out_dtype = dtype, axis = self.axis],
        )
    }
}

/// NumPy's `allclose`, for scalars and vectors.
fn all_close(x: &Tensor, y: &Tensor) -> bool {
    let (shorter, longer) = (x.len().min(y.len()), x.len().max(y.len()));
    let close = |index: usize| {
        let (x, y) = (x.float(index % x.len()), y.float(index % y.len()));
        (x - y).abs() <= 1e-8 + 1e-5 * y.abs()
    };
    (shorter == longer || (shorter == 1)) && (0..longer).all(close)
}

/// Whether two dataflow graphs apply the same operators to the same variables and equal constants.
fn computes_same(b: &Builder, x: ExprId, y: ExprId) -> bool {
    let mut pending = vec![(x, y)];
    let mut seen = FxHashSet::default();
    while let Some((x, y)) = pending.pop() {
        if x == y || !seen.insert((x, y)) {
            continue;
        }
        let alike = match (&b[x], &b[y]) {
            (Expr::Constant(x), Expr::Constant(y)) => x.value == y.value,
            (Expr::Call(x), Expr::Call(y)) => {
                (&x.callee, &x.attrs, x.args.len()) == (&y.callee, &y.attrs, y.args.len())
            }
            (Expr::Tuple(x), Expr::Tuple(y)) => x.len() == y.len(),
            (Expr::Field { index: x, .. }, Expr::Field { index: y, .. }) => x == y,
            _ => false,
        };
        if !alike {
            return false;
        }
        pending.extend(b[x].children().into_iter().zip(b[y].children()));
    }
    true
}
