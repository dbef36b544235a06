//! The converter of each TFLite operator, a file per family.

mod activation;
mod arithmetic;
mod create;
mod detect;
mod image;
mod index;
mod layers;
mod lstm;
mod reduce;
mod shape;
mod slice;

use super::call::Builtin;
use super::file::Node;

/// The headings of the manual's table, and the operators under them.
pub const FAMILIES: &[(&str, &[Builtin])] = &[
    ("Layers", layers::OPS),
    ("Recurrent layers", lstm::OPS),
    ("Images", image::OPS),
    ("Activations and conversions", activation::OPS),
    ("Arithmetic and logic", arithmetic::OPS),
    ("Reductions", reduce::OPS),
    ("Shapes", shape::OPS),
    ("Slices and padding", slice::OPS),
    ("Indexing", index::OPS),
    ("Creation", create::OPS),
    ("Object detection", detect::OPS),
];

pub fn find(node: &Node) -> Option<&'static Builtin> {
    // A custom operator may bear a builtin's name and mean something else.
    if node.custom.is_some() && node.op != detect::POST_PROCESS {
        return None;
    }
    FAMILIES.iter().flat_map(|(_, ops)| *ops).find(|builtin| builtin.name == node.op)
}
