//! What passes are made of: a builder that keeps provenance and remarks, and the drivers that run on it.

mod builder;
mod remark;
mod rules;
mod transform;

pub use builder::Builder;
pub use remark::{Fix, FixAction, Remark, RemarkKind};
pub use rules::{Outcome, Rule, Site, apply_rules};
pub use transform::{Mapping, map_functions, substitute, transform, transform_where};
