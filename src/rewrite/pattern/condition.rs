//! The tests that a pattern can put to a node that it has matched.

use super::mismatch::Cause;
use super::part::Condition;
use crate::ir::{AttrValue, Attrs, Expr, Type};
use crate::ops::{self, Fusion};

impl Condition {
    /// What is wrong with a node of this type, if anything is.
    pub(super) fn objection_to_node(&self, node: &Expr, ty: Option<&Type>) -> Option<Cause> {
        let holds = match (self, node, ty) {
            (Condition::Attrs(wanted), Expr::Call(call), _) => return differing_attr(wanted, &call.attrs),
            (Condition::Attrs(wanted), Expr::Function(function), _) => {
                return differing_attr(wanted, &function.attrs);
            }
            (Condition::Attrs(wanted), ..) => return differing_attr(wanted, &Attrs::default()),
            (Condition::Type(wanted), _, Some(ty)) => wanted == ty,
            (Condition::DType(dtype), _, Some(Type::Tensor(tensor))) => *dtype == tensor.dtype,
            (Condition::Shape(shape), _, Some(Type::Tensor(tensor))) => **shape == *tensor.shape,
            _ => false,
        };
        (!holds).then(|| Cause::Type(self.clone(), ty.cloned()))
    }

    /// An operator has no type, and only the attribute `TOpPattern`.
    pub(super) fn objection_to_op(&self, name: &str) -> Option<Cause> {
        let Condition::Attrs(wanted) = self else { return Some(Cause::TypeOfOp) };
        let number = match ops::find(name).map_or(Fusion::Opaque, |op| op.fusion) {
            Fusion::Tuple => 7,
            Fusion::Opaque => 8,
            other => other as i64,
        };
        differing_attr(wanted, &Attrs::default().with("TOpPattern", number))
    }
}

fn differing_attr(wanted: &Attrs, actual: &Attrs) -> Option<Cause> {
    let differs = |&(name, wanted): &(&str, &AttrValue)| {
        !actual.find(name).is_some_and(|actual| attr_matches(wanted, actual))
    };
    let (name, wanted) = wanted.iter().find(differs)?;
    Some(Cause::Attr { name: name.into(), wanted: wanted.clone(), actual: actual.find(name).cloned() })
}

/// Whether an attribute has the value that a pattern asks for. As in TVM, `0` is not `0.0`.
fn attr_matches(wanted: &AttrValue, actual: &AttrValue) -> bool {
    match (wanted, actual) {
        (AttrValue::List(a), AttrValue::List(b)) => {
            a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| attr_matches(a, b))
        }
        // Relay text prints a float attribute with a float32's digits.
        (&AttrValue::Float(a), &AttrValue::Float(b)) => a as f32 == b as f32,
        _ => wanted == actual || wanted.as_int().is_some_and(|value| actual.as_int() == Some(value)),
    }
}
