//! Passes that prepare for inference, or change layout or precision.

use crate::passes::PassDef;

pub static PASSES: &[PassDef] = &[];
