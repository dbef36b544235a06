//! The choice between the fast path and the reference.

use crate::diagnostic::{Result, bail};

/// What runs a program. Integer results are the same on both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The fast path.
    #[default]
    Simd,
    /// The plain interpreter, which defines what a program means.
    Reference,
}

impl Backend {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Backend::Simd => "simd",
            Backend::Reference => "reference",
        }
    }

    pub(crate) fn parse(name: &str) -> Result<Backend> {
        match name {
            "simd" => Ok(Backend::Simd),
            "reference" => Ok(Backend::Reference),
            _ => bail!("unknown back end `{name}`; it is `simd` or `reference`"),
        }
    }
}
