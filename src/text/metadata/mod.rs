//! `#[metadata]`: the table of objects behind `meta[key][index]`, in the JSON of TVM's `SaveJSON`.

mod read;
mod write;

pub use read::Table;
pub use write::TableWriter;

use crate::ir::AttrValue;
use crate::ops::{AttrDef, AttrKind, OpDef};

pub const CONSTANT: &str = "relay.Constant";

/// The numbers and strings among attributes that TVM holds as objects, without the `relay.attrs.` and `Attrs`.
const BOXED: [(&str, &[&str]); 10] = [
    ("Gather", &["axis"]),
    ("GatherND", &["batch_dims"]),
    ("Repeat", &["repeats", "axis"]),
    ("Reverse", &["axis"]),
    ("ReverseSequence", &["seq_axis", "batch_axis"]),
    ("Scanop", &["exclusive"]),
    ("ScatterElements", &["axis", "reduction"]),
    ("ScatterND", &["mode"]),
    ("Stack", &["axis"]),
    ("Take", &["batch_dims", "mode"]),
];

/// Whether the table holds the number of a node for this attribute, rather than its value. The JSON does not
/// say: `"axis": "4"` may be either.
fn is_boxed(op: &OpDef, attr: &AttrDef) -> bool {
    match attr.kind {
        AttrKind::Ints | AttrKind::Floats | AttrKind::Any => true,
        AttrKind::DType => false,
        _ if attr.default_value() == Some(AttrValue::None) => true,
        _ => BOXED.iter().any(|(owner, names)| {
            op.attrs_key == format!("relay.attrs.{owner}Attrs") && names.contains(&attr.name)
        }),
    }
}
