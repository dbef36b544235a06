//! The loops that pack weights.
//!
//! They run once for a model, so they must not wait for the browser's optimising compiler. It is quick with a
//! small function, and takes over at the next call: so each loop stays a function of its own, and is called for
//! little at a time.

use super::matmul::{PANEL, STEP};
use super::simd::*;
use super::{Offsets, check_runs, load, store, zip_high, zip_low};

#[derive(Clone, Copy)]
pub enum Integer {
    U8,
    I8,
    I16,
}

/// Of some weights less their zero point. Both wrap.
#[derive(Default)]
pub struct Sums {
    pub plain: i32,
    pub magnitudes: i32,
}

/// Writes each element of `from` less `zero`, as `i16`.
#[inline(never)]
pub fn centre(element: Integer, zero: i16, from: &[u8], to: &mut [u8]) -> Sums {
    const LANES: usize = 8;
    let count = if matches!(element, Integer::I16) { from.len() / 2 } else { from.len() };
    let (to, whole) = (&mut to[..2 * count], count - count % LANES);
    let (mut plain, mut magnitudes, ones) = (i32x4_splat(0), i32x4_splat(0), i16x8_splat(1));
    macro_rules! whole_vectors {
        ($at:ident => $widened:expr) => {
            stepping!($at below whole, by LANES, {
                // SAFETY: both slices hold `count` elements, of which a vector's worth start here.
                unsafe {
                    let centred = i16x8_sub($widened, i16x8_splat(zero));
                    store(to.as_mut_ptr(), 2 * $at, centred);
                    plain = i32x4_add(plain, i32x4_dot_i16x8(centred, ones));
                    magnitudes = i32x4_add(magnitudes, i32x4_dot_i16x8(i16x8_abs(centred), ones));
                }
            })
        };
    }
    let start = from.as_ptr();
    match element {
        Integer::U8 => whole_vectors!(at => i16x8_extend_low_u8x16(v128_load64_zero(start.add(at).cast()))),
        Integer::I8 => whole_vectors!(at => i16x8_extend_low_i8x16(v128_load64_zero(start.add(at).cast()))),
        Integer::I16 => whole_vectors!(at => load(start, 2 * at)),
    }
    let mut sums = Sums { plain: add_lanes(plain), magnitudes: add_lanes(magnitudes) };
    for at in whole..count {
        let widened = match element {
            Integer::U8 => i16::from(from[at]),
            Integer::I8 => i16::from(from[at] as i8),
            Integer::I16 => i16::from_le_bytes([from[2 * at], from[2 * at + 1]]),
        };
        let centred = widened.wrapping_sub(zero);
        to[2 * at..][..2].copy_from_slice(&centred.to_le_bytes());
        sums.plain = sums.plain.wrapping_add(centred.into());
        sums.magnitudes = sums.magnitudes.wrapping_add(i32::from(centred).abs());
    }
    sums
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
#[inline(never)]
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

/// From a panel's eight `i16` filters, `filter_bytes` apart, to a run of steps for each of nine taps. Takes `pairs`
/// of channels from each filter.
#[inline(never)]
pub fn steps_of_3x3(pairs: usize, filter_bytes: usize, filters: &[u8], steps: &mut [u8]) {
    const CHANNEL: usize = 9 * 2;
    assert!(pairs <= steps.len() / (9 * STEP));
    check_runs(filters, PANEL, filter_bytes, pairs * 2 * CHANNEL);
    let tap_bytes = pairs * STEP;
    for pair in 0..pairs {
        for first in [0, PANEL / 2] {
            // SAFETY: the checks above cover every pair on both sides, and no load passes the end of its channel.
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

/// The rows that `transpose_bytes` takes at a time, and the fewest columns.
pub const TRANSPOSED: [usize; 2] = [16, 8];

/// Takes `columns` bytes from each start in `rows`, and writes each column's bytes together, `pitch` apart.
#[inline(never)]
pub fn transpose_bytes(from: &[u8], rows: &[usize], columns: usize, to: &mut [u8], pitch: usize) {
    let [height, width] = TRANSPOSED;
    assert!(rows.len() == height && columns >= width);
    rows.iter().for_each(|&row| check_runs(from, 2, row, columns));
    check_runs(to, columns, pitch, height);
    for first in (0..columns).step_by(width) {
        // The last columns may overlap those before them.
        let first = first.min(columns - width);
        // SAFETY: the checks above cover every column of every row, on both sides.
        unsafe {
            let (from, to) = (from.as_ptr().add(first), to.as_mut_ptr().add(first * pitch));
            let (mut early, mut late) = ([i32x4_splat(0); 4], [i32x4_splat(0); 4]);
            unrolled!(QUAD in [0, 1, 2, 3] {
                let mut pairs = [i32x4_splat(0); 2];
                unrolled!(ROW in [0, 1, 2, 3] {
                    let bytes = i16x8_extend_low_u8x16(v128_load64_zero(from.add(rows[4 * QUAD + ROW]).cast()));
                    pairs[ROW / 2] = v128_or(pairs[ROW / 2], i16x8_shl(bytes, [0, 8][ROW % 2]));
                });
                (early[QUAD], late[QUAD]) = (zip_low(pairs[0], pairs[1]), zip_high(pairs[0], pairs[1]));
            });
            let (early, late) = (transposed(early), transposed(late));
            unrolled!(COLUMN in [0, 1, 2, 3] {
                store(to, COLUMN * pitch, early[COLUMN]);
                store(to, (COLUMN + 4) * pitch, late[COLUMN]);
            });
        }
    }
}

#[inline(always)]
fn transposed([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    let (low, high) = (i32x4_shuffle::<0, 4, 1, 5>, i32x4_shuffle::<2, 6, 3, 7>);
    let (ac_low, ac_high, bd_low, bd_high) = (low(a, c), high(a, c), low(b, d), high(b, d));
    [low(ac_low, bd_low), high(ac_low, bd_low), low(ac_high, bd_high), high(ac_high, bd_high)]
}
