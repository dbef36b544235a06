//! A pass that repeats a tuple's type for each use of a field writes a program of quadratic size. This stops it early.

use crate::diagnostic::{Result, ensure};
use crate::ir::{ExprId, Type};
use crate::limits::REPEATED_TYPE_PARTS;
use crate::rewrite::Builder;

#[derive(Default)]
pub struct TupleTypes {
    parts: usize,
}

impl TupleTypes {
    /// Counts one more place at which the type of `value` is written out.
    pub fn repeat(&mut self, b: &Builder, value: ExprId) -> Result<()> {
        let Ok(ty @ Type::Tuple(_)) = b.ty(value) else { return Ok(()) };
        self.parts += part_count(&ty);
        ensure!(
            self.parts <= REPEATED_TYPE_PARTS,
            "the result would repeat the type of a tuple of {} fields for each use of a field, which passes the \
             limit of {REPEATED_TYPE_PARTS} parts",
            ty.parts().count()
        );
        Ok(())
    }
}

fn part_count(ty: &Type) -> usize {
    ty.parts().map(|part| 1 + part_count(part)).sum()
}
