//! Offload to an external compiler (BYOC).

use crate::passes::PassDef;

pub static PASSES: &[PassDef] = &[];
