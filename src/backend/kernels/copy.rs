//! Moving elements about: strided copies and fills.

use super::simd::*;
use super::{check_runs, store};

/// One axis of a copy, with its strides in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub count: usize,
    pub from: usize,
    pub to: usize,
}

/// Copies `axis.count` runs of `bytes` each.
pub fn copy_runs(axis: Axis, bytes: usize, from: &[u8], to: &mut [u8]) {
    check_runs(from, axis.count, axis.from, bytes);
    check_runs(to, axis.count, axis.to, bytes);
    let (mut from, mut to) = (from.as_ptr(), to.as_mut_ptr());
    macro_rules! copy {
        ($bytes:expr) => {
            for _ in 0..axis.count {
                // SAFETY: the checks above cover every run, and a mutable slice overlaps no other.
                unsafe { std::ptr::copy_nonoverlapping(from, to, $bytes) };
                (from, to) = (from.wrapping_add(axis.from), to.wrapping_add(axis.to));
            }
        };
    }
    match bytes {
        1 => copy!(1),
        2 => copy!(2),
        4 => copy!(4),
        _ => copy!(bytes),
    }
}

/// Fills `out` with a pattern of four bytes.
pub fn fill(pattern: i32, out: &mut [u8]) {
    let (vectors, rest) = out.as_chunks_mut::<16>();
    for vector in vectors {
        // SAFETY: the chunk is 16 bytes long.
        unsafe { store(vector.as_mut_ptr(), 0, i32x4_splat(pattern)) };
    }
    for (index, byte) in rest.iter_mut().enumerate() {
        *byte = (pattern >> (index % 4 * 8)) as u8;
    }
}
