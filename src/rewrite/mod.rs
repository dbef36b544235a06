//! What passes are made of: a builder that keeps provenance and remarks, and the drivers that run on it.

mod builder;
mod copy;
mod forward;
pub mod pattern;
pub mod python_string;
mod remark;
pub mod rules;
mod transform;
pub mod vectors;
mod words;

pub use builder::Builder;
pub use copy::Copier;
pub use forward::{Carried, Flow, Forward, rewrite_forward, with_args};
pub use remark::{Fix, FixAction, Remark, RemarkKind};
pub use transform::{Mapping, map_functions, substitute, transform, transform_where};
pub use words::{choices_in_words, list_in_words};
