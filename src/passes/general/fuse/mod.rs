//! Operator fusion.

use crate::passes::PassDef;

pub static PASSES: &[PassDef] = &[];
