//! Convolutions in which each channel sees only itself. Weights come in the panels of `matmul`.

use super::matmul::{PANEL, STEP, TILE};
use super::simd::*;
use super::{Windows, check_runs, load, multiply_add, store, zip_high, zip_low};

/// Any window: eight sums for each, `stride` bytes apart. A step of the panel serves one `f32` tap or two `i16`
/// taps, so integer taps must be even in number.
pub fn any_window(float: bool, windows: Windows, panel: &[u8], out: &mut [u8], stride: usize) {
    let taps_per_step = if float { 1 } else { 2 };
    assert!(windows.taps.len().is_multiple_of(taps_per_step));
    assert!(windows.taps.len() / taps_per_step < panel.len() / STEP);
    windows.check(STEP / taps_per_step);
    check_runs(out, windows.starts.len(), stride, STEP);
    let convolve = if float { window_tiles::<true> } else { window_tiles::<false> };
    // SAFETY: the checks above cover the panel, the input and the output.
    unsafe { convolve(&windows, panel.as_ptr(), out.as_mut_ptr(), stride) }
}

/// # Safety
/// The checks of `any_window` must hold.
#[inline(never)]
unsafe fn window_tiles<const FLOAT: bool>(windows: &Windows, panel: *const u8, out: *mut u8, stride: usize) {
    let (last, taps) = (windows.starts.len() - 1, windows.taps.as_ptr());
    let mut first = 0;
    while first <= last {
        unsafe {
            let mut inputs = [windows.input.as_ptr(); TILE];
            let mut sums = [[load(panel, 0), load(panel, 16)]; TILE];
            // A tile that hangs over the end repeats the last pixel.
            unrolled!(I in [0, 1, 2, 3] {
                inputs[I] = inputs[I].add(*windows.starts.get_unchecked(last.min(first + I)) as usize);
            });
            let (mut tap, mut weights) = (0, panel);
            while tap < windows.taps.len() {
                weights = weights.add(STEP);
                let (low_weights, high_weights) = (load(weights, 0), load(weights, 16));
                let here = *taps.add(tap) as usize;
                let next = if FLOAT { here + 16 } else { *taps.add(tap + 1) as usize };
                unrolled!(I in [0, 1, 2, 3] {
                    let (a, b) = (load(inputs[I], here), load(inputs[I], next));
                    let (low, high) = if FLOAT { (a, b) } else { (zip_low(a, b), zip_high(a, b)) };
                    sums[I][0] = multiply_add::<FLOAT>(sums[I][0], low, low_weights);
                    sums[I][1] = multiply_add::<FLOAT>(sums[I][1], high, high_weights);
                });
                tap += if FLOAT { 1 } else { 2 };
            }
            unrolled!(I in [0, 1, 2, 3] {
                let out = out.add(last.min(first + I) * stride);
                store(out, 0, sums[I][0]);
                store(out, 16, sums[I][1]);
            });
        }
        first += TILE;
    }
}

/// Where `slide` wants each tap of a 3×3 filter, counted in `i16` of one channel: the upper two rows pair up
/// column by column, and the last row pairs with itself.
pub const SLIDING_POSITIONS: [u32; 9] = [0, 2, 4, 1, 3, 5, 9, 6, 7];

/// Bytes in a panel for `slide`.
pub const SLIDING_PANEL: usize = 6 * STEP;

/// A row of results of a 3×3 filter on `i16`.
#[derive(Clone, Copy)]
pub struct Row {
    pub pixels: usize,
    pub channels: usize,
    /// Whether the horizontal stride is two rather than one.
    pub skips: bool,
    /// Bytes from one row of the filter to the next.
    pub pitch: usize,
}

/// Moves along the row with four channels' weights in registers, and loads each column of the input once.
pub fn slide(row: Row, input: &[u8], panels: &[u8], out: &mut [u8]) {
    assert!(row.pixels > 0 && row.channels.div_ceil(PANEL) <= panels.len() / SLIDING_PANEL);
    check_runs(out, row.pixels, 4 * row.channels, 4 * row.channels.next_multiple_of(4));
    let columns = if row.skips { 2 * row.pixels + 1 } else { row.pixels + 2 };
    check_runs(
        &input[row.pitch..][row.pitch..],
        columns,
        2 * row.channels,
        2 * row.channels.next_multiple_of(4),
    );
    let slide = if row.skips { slide_groups::<true> } else { slide_groups::<false> };
    // SAFETY: the checks above cover the panels, the output and the last of the three input rows.
    unsafe { slide(row, input.as_ptr(), panels.as_ptr(), out.as_mut_ptr()) }
}

/// # Safety
/// The checks of `slide` must hold.
#[inline(never)]
unsafe fn slide_groups<const SKIPS: bool>(row: Row, input: *const u8, panels: *const u8, out: *mut u8) {
    let (column_bytes, mac) = (2 * row.channels, multiply_add::<false>);
    // The last group goes first, since it may spill into the first channels of the next pixel.
    let mut group = row.channels.div_ceil(4);
    while group > 0 {
        group -= 1;
        unsafe {
            let panel = panels.add(group / 2 * SLIDING_PANEL + group % 2 * 16);
            let (bias, left, middle) = (load(panel, 0), load(panel, STEP), load(panel, 2 * STEP));
            let (right, below, corner) =
                (load(panel, 3 * STEP), load(panel, 4 * STEP), load(panel, 5 * STEP));
            let mut at = input.add(8 * group);
            macro_rules! next_column {
                () => {{
                    let (top, centre) =
                        (v128_load64_zero(at.cast()), v128_load64_zero(at.add(row.pitch).cast()));
                    let bottom = v128_load64_zero(at.add(2 * row.pitch).cast());
                    at = at.wrapping_add(column_bytes);
                    (zip_low(top, centre), bottom)
                }};
            }
            let (upper, mut before) = next_column!();
            // `begun` holds a result's first column, and `nearly` its first two.
            let mut begun = mac(mac(bias, upper, left), zip_low(before, before), corner);
            let mut nearly = begun;
            if !SKIPS {
                let (upper, bottom) = next_column!();
                nearly = mac(begun, upper, middle);
                begun = mac(mac(bias, upper, left), zip_low(bottom, bottom), corner);
                before = bottom;
            }
            let mut out = out.add(16 * group);
            let end = out.wrapping_add(2 * column_bytes * row.pixels);
            loop {
                if SKIPS {
                    let (upper, bottom) = next_column!();
                    (nearly, before) = (mac(begun, upper, middle), bottom);
                }
                let (upper, bottom) = next_column!();
                let lower = zip_low(before, bottom);
                store(out, 0, mac(mac(nearly, upper, right), lower, below));
                if !SKIPS {
                    (nearly, before) = (mac(begun, upper, middle), bottom);
                }
                begun = mac(mac(bias, upper, left), lower, corner);
                out = out.wrapping_add(2 * column_bytes);
                if out == end {
                    break;
                }
            }
        }
    }
}
