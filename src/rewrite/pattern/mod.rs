//! Patterns with named captures, and the one matcher. Rules spell their patterns in a short notation, and users
//! spell theirs in TVM's Python.

mod captures;
mod condition;
mod dataflow;
#[cfg(test)]
mod fuzz;
mod matcher;
mod mismatch;
mod notation;
mod part;
mod python;
mod search;
#[cfg(test)]
mod tests;

pub use captures::Captures;
pub use dataflow::Dataflow;
pub use matcher::{Matcher, match_once};
pub use mismatch::Mismatch;
pub use part::Pattern;
pub use search::{Match, Search, is_from_pattern};
