//! The registry of passes, and the pipeline that applies them.

mod call;
mod def;
mod general;
mod load;
mod offload;
mod pipeline;
mod python;
mod quantize;
#[cfg(test)]
pub mod testing;

pub use call::PassCall;
pub use def::{Numerics, OptionDef, OptionKind, PassDef, Settings};
pub use load::{Setup, StandIn};
pub use offload::{PRESETS, Preset};
pub use pipeline::{Pipeline, Stage};

use crate::diagnostic::{Result, error, suggestion};

/// A heading of the pass page and the picker, and the passes under it.
pub struct Group {
    pub title: &'static str,
    pub passes: &'static [PassDef],
}

pub static GROUPS: &[Group] = &[
    Group { title: "Basics", passes: general::PASSES },
    Group { title: "Simplifying", passes: general::simplify::PASSES },
    Group { title: "Inference, layout and precision", passes: general::layout::PASSES },
    Group { title: "Quantized graphs", passes: quantize::qnn::PASSES },
    Group { title: "Post-training quantization", passes: quantize::ptq::PASSES },
    Group { title: "Offload", passes: offload::PASSES },
    Group { title: "Fusing", passes: general::fuse::PASSES },
    Group { title: "Forms and functions", passes: general::forms::PASSES },
];

pub fn all() -> impl Iterator<Item = &'static PassDef> {
    GROUPS.iter().flat_map(|group| group.passes)
}

pub fn get(name: &str) -> Result<&'static PassDef> {
    all()
        .find(|pass| pass.name == name)
        .ok_or_else(|| error!("unknown pass `{name}`{}", suggestion(name, all().map(|pass| pass.name))))
}
