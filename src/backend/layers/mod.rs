//! Convolutions and pools. A layer makes a few pixels at a time in scratch memory, and hands them to the
//! arithmetic that follows it while they are still in the cache.

mod choice;
mod conv;
mod direct;
mod filters;
mod panels;
mod points;
mod pool;
mod sliding;
mod winograd;

pub use conv::{Conv, Filters};
pub use pool::Pool;
pub use sliding::{Slide, Sliding};

use super::program::Sink;

pub trait Layer {
    /// For the profile.
    fn name(&self) -> &'static str;

    fn scratch_bytes(&self) -> usize;

    /// Gives `sink` every pixel, in order. The border of `input` is filled already.
    fn run(&self, input: &[u8], scratch: &mut [u8], sink: &mut Sink);
}

/// Results that fit in the first-level cache beside their inputs.
const BLOCK_BYTES: usize = 16 << 10;
