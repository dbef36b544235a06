//! Normal forms, and passes on functions.

use crate::passes::PassDef;

pub static PASSES: &[PassDef] = &[];
