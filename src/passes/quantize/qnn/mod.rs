//! Passes on graphs of `qnn` operators.

use crate::passes::PassDef;

pub static PASSES: &[PassDef] = &[];
