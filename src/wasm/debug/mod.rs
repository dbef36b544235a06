//! The debugging tools, as jobs that advance in time slices. To cancel one, free it.

mod comparison;
mod reduce;
mod verify;

use super::now;
use crate::diagnostic::Result;

/// Calls `step` until it is done or `ms` milliseconds have passed, and at least once. True if it is done.
fn run_slice(ms: f64, step: &mut dyn FnMut() -> Result<bool>) -> Result<bool> {
    let start = now();
    loop {
        let done = step()?;
        if done || now() - start >= ms {
            return Ok(done);
        }
    }
}
