//! What a value is used for, and the range that suits that use.

use super::Sample;
use crate::ir::{ExprId, IdSet, TensorType, Typed};

pub struct Uses<'a> {
    typed: Typed<'a>,
    open: IdSet,
}

impl<'a> Uses<'a> {
    /// `open` holds the variables that need a value.
    pub fn collect(typed: Typed<'a>, open: IdSet) -> Uses<'a> {
        Uses { typed, open }
    }

    pub fn sample_for(&self, _node: ExprId, name: &str, ty: &TensorType) -> Sample {
        Sample::named(name, if ty.dtype.is_float() { -1.0 } else { 0.0 }, 1.0)
    }
}
