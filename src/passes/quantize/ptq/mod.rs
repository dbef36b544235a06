//! The `relay.quantize` flow.

use crate::passes::PassDef;

pub static PASSES: &[PassDef] = &[];
