//! Passes that simplify a graph.

use crate::passes::PassDef;

pub static PASSES: &[PassDef] = &[];
