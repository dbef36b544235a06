//! General tensor operators.

use super::Family;

pub static FAMILIES: &[Family] = &[];
