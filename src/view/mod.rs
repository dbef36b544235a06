//! Read-only views of a pipeline, shaped for the page: listings, provenance, graphs and catalogs.

mod catalog;
mod graph;
mod listing;
mod provenance;
mod source;
#[cfg(test)]
mod tests;

pub use catalog::Catalog;
pub use graph::Graph;
pub use listing::Listing;
pub use provenance::{TracedStage, trace};
pub use source::{Hover, nodes_starting_in};
