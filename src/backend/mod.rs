//! The fast path.

use crate::diagnostic::Result;
use crate::interp::{Engine, Interpreter};
use crate::ir::{ExprId, Typed};

pub fn prepare(typed: Typed, watch: &[ExprId]) -> Result<Box<dyn Engine>> {
    Ok(Box::new(Interpreter::new(typed, watch)?))
}
