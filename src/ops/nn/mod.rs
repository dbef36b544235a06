//! Neural-network, image and annotation operators.

use super::Family;

pub static FAMILIES: &[Family] = &[];
