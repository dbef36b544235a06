//! The operator that marks a value to be rounded, and its kinds.

pub const SIMULATED_QUANTIZE: &str = "relay.op.annotation.simulated_quantize";

/// The role of a rounded value, which selects its number of bits. The numbers are TVM's `kind` attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Input = 1,
    Weight = 2,
    Activation = 3,
}

impl Kind {
    pub fn from_attr(kind: i64) -> Option<Kind> {
        [Kind::Input, Kind::Weight, Kind::Activation].into_iter().find(|&known| known as i64 == kind)
    }

    /// As in the options `nbit_input` and `dtype_input`.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Input => "input",
            Kind::Weight => "weight",
            Kind::Activation => "activation",
        }
    }
}
