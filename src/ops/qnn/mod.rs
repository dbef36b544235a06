//! Quantized operators.

use super::Family;

pub static FAMILIES: &[Family] = &[];
