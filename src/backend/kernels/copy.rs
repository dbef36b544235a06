//! Moving elements about: strided copies, fills, and the loops that pack weights.

use super::matmul::{PANEL, STEP};
use super::simd::*;
use super::{Offsets, check_runs, load, store, zip_high, zip_low};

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

/// Subtracts `zero` from each `i16`. Returns the wrapping sums of the results and of their magnitudes.
pub fn centre(zero: i16, values: &mut [u8]) -> (i32, i32) {
    let (vectors, rest) = values.as_chunks_mut::<16>();
    let (mut sums, mut magnitudes, ones) = (i32x4_splat(0), i32x4_splat(0), i16x8_splat(1));
    for vector in vectors {
        // SAFETY: the chunk is 16 bytes long.
        unsafe {
            let centred = i16x8_sub(load(vector.as_ptr(), 0), i16x8_splat(zero));
            store(vector.as_mut_ptr(), 0, centred);
            sums = i32x4_add(sums, i32x4_dot_i16x8(centred, ones));
            magnitudes = i32x4_add(magnitudes, i32x4_dot_i16x8(i16x8_abs(centred), ones));
        }
    }
    let (mut sum, mut magnitude) = (add_lanes(sums), add_lanes(magnitudes));
    for value in rest.as_chunks_mut::<2>().0 {
        let centred = i16::from_le_bytes(*value).wrapping_sub(zero);
        *value = centred.to_le_bytes();
        (sum, magnitude) =
            (sum.wrapping_add(centred.into()), magnitude.wrapping_add(i32::from(centred).abs()));
    }
    (sum, magnitude)
}

fn add_lanes(lanes: v128) -> i32 {
    let low = i32x4_extract_lane::<0>(lanes).wrapping_add(i32x4_extract_lane::<1>(lanes));
    low.wrapping_add(i32x4_extract_lane::<2>(lanes)).wrapping_add(i32x4_extract_lane::<3>(lanes))
}

/// Where the element numbered `position` of a channel goes in a panel's steps, for elements of `size` bytes.
pub fn panel_offset(position: usize, size: usize) -> u32 {
    (position * size / 4 * STEP + position * size % 4) as u32
}

/// Copies consecutive elements of `size` bytes, 2 or 4, to `places`.
pub fn scatter(size: usize, from: &[u8], places: &Offsets, to: &mut [u8]) {
    assert!(matches!(size, 2 | 4) && places.list.len() <= from.len() / size);
    check_runs(to, 2, places.greatest, size);
    let (mut from, to) = (from.as_ptr(), to.as_mut_ptr());
    macro_rules! copy {
        ($size:literal) => {
            for &place in &places.list {
                // SAFETY: `from` has an element for each place, and `to` reaches past the greatest.
                unsafe {
                    std::ptr::copy_nonoverlapping(from, to.add(place as usize), $size);
                    from = from.add($size);
                }
            }
        };
    }
    if size == 2 { copy!(2) } else { copy!(4) }
}

/// From a panel's eight `i16` filters, each with `pairs` of channels of nine taps, to a run of steps for each tap.
pub fn steps_of_3x3(pairs: usize, filters: &[u8], steps: &mut [u8]) {
    const CHANNEL: usize = 9 * 2;
    assert!(pairs <= filters.len().min(steps.len()) / (9 * STEP));
    let (filter_bytes, tap_bytes) = (pairs * 2 * CHANNEL, pairs * STEP);
    for pair in 0..pairs {
        for first in [0, PANEL / 2] {
            // SAFETY: both sides hold `9 * STEP` bytes for each pair, and no load passes the end of its channel.
            unsafe {
                let from = filters.as_ptr().add(first * filter_bytes + pair * 2 * CHANNEL);
                let to = steps.as_mut_ptr().add(pair * STEP + 4 * first);
                let (mut early, mut late) = ([i32x4_splat(0); 4], [i32x4_splat(0); 4]);
                unrolled!(LANE in [0, 1, 2, 3] {
                    let (even, odd) = (from.add(LANE * filter_bytes), from.add(LANE * filter_bytes + CHANNEL));
                    let (a, b) = (load(even, 0), load(odd, 0));
                    (early[LANE], late[LANE]) = (zip_low(a, b), zip_high(a, b));
                    let last = to.add(8 * tap_bytes + 4 * LANE);
                    std::ptr::copy_nonoverlapping(even.add(16), last, 2);
                    std::ptr::copy_nonoverlapping(odd.add(16), last.add(2), 2);
                });
                let (early, late) = (transposed(early), transposed(late));
                unrolled!(TAP in [0, 1, 2, 3] {
                    store(to, TAP * tap_bytes, early[TAP]);
                    store(to, (TAP + 4) * tap_bytes, late[TAP]);
                });
            }
        }
    }
}

#[inline(always)]
fn transposed([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    let (low, high) = (i32x4_shuffle::<0, 4, 1, 5>, i32x4_shuffle::<2, 6, 3, 7>);
    let (ac_low, ac_high, bd_low, bd_high) = (low(a, c), high(a, c), low(b, d), high(b, d));
    [low(ac_low, bd_low), high(ac_low, bd_low), low(ac_high, bd_high), high(ac_high, bd_high)]
}
