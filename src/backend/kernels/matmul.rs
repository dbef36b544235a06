//! The product of windows and packed weights, four pixels by eight channels at a time.
//!
//! A panel holds the weights of eight output channels as a list of steps. A step is 32 bytes: for each channel,
//! one `f32` or a pair of `i16`. The first step is special, and holds what the sums start from.

use super::simd::*;
use super::{Windows, check_runs, load, multiply_add, store};

/// Output channels in a panel.
pub const PANEL: usize = 8;

/// Bytes in a step of a panel.
pub const STEP: usize = 32;

/// Pixels in a tile. With two vectors for each, a larger tile would not stay in registers on x86.
pub const TILE: usize = 4;

/// Panels that stay in the first-level cache while the windows pass by.
const GROUP_BYTES: usize = 12 << 10;

/// Writes eight sums for each of `panels` and each window, where windows are `stride` bytes apart. There is a step
/// for each tap.
pub fn multiply(float: bool, windows: Windows, weights: &[u8], panels: usize, out: &mut [u8], stride: usize) {
    assert!(panels as u64 * (windows.taps.len() as u64 + 1) <= (weights.len() / STEP) as u64);
    windows.check(4);
    check_runs(out, windows.starts.len(), stride, panels * STEP);
    let multiply = match (float, windows.consecutive) {
        (false, false) => multiply_tiles::<false, false>,
        (false, true) => multiply_tiles::<false, true>,
        (true, false) => multiply_tiles::<true, false>,
        (true, true) => multiply_tiles::<true, true>,
    };
    let (panel_bytes, mut first) = ((windows.taps.len() + 1) * STEP, 0);
    let group = (GROUP_BYTES / panel_bytes).max(1);
    while first < panels {
        let (weights, out) = (&weights[first * panel_bytes..], &mut out[first * STEP..]);
        // SAFETY: the three checks above cover the panels, the input and the output.
        unsafe { multiply(&windows, weights.as_ptr(), group.min(panels - first), out.as_mut_ptr(), stride) }
        first += group;
    }
}

/// One tile by some panels, with a name for each pixel's input and its two vectors of sums.
macro_rules! tile {
    ($windows:ident, $starts:ident, $weights:ident, $panels:ident, $out:ident, $stride:ident;
     $($pixel:literal: $input:ident $low:ident $high:ident),+) => {{
        $(let $input = $windows.input.as_ptr().add($starts[$pixel] as usize);)+
        let (mut weights, mut out, last) = ($weights, $out, $out.add(($panels - 1) * STEP));
        let (taps, end) = ($windows.taps.as_ptr(), 4 * $windows.taps.len());
        loop {
            let (first_low, first_high) = (load(weights, 0), load(weights, 16));
            $(let (mut $low, mut $high) = (first_low, first_high);)+
            let mut step = 0;
            loop {
                let at = if CONSECUTIVE { step } else { *taps.byte_add(step) as usize };
                let (low_weights, high_weights) = (load(weights, STEP), load(weights, STEP + 16));
                $(
                    let x = v128_load32_splat($input.add(at).cast());
                    $low = multiply_add::<FLOAT>($low, x, low_weights);
                    $high = multiply_add::<FLOAT>($high, x, high_weights);
                )+
                (weights, step) = (weights.add(STEP), step + 4);
                if step == end {
                    break;
                }
            }
            $(
                store(out.add($pixel * $stride), 0, $low);
                store(out.add($pixel * $stride), 16, $high);
            )+
            if out == last {
                break;
            }
            (weights, out) = (weights.add(STEP), out.add(STEP));
        }
    }};
}

/// # Safety
/// The checks of `multiply` must hold, and there must be a panel.
#[inline(never)]
unsafe fn multiply_tiles<const FLOAT: bool, const CONSECUTIVE: bool>(
    windows: &Windows,
    weights: *const u8,
    panels: usize,
    mut out: *mut u8,
    stride: usize,
) {
    let (tiles, rest) = windows.starts.as_chunks::<TILE>();
    unsafe {
        for starts in tiles {
            tile!(windows, starts, weights, panels, out, stride; 0: a a0 a1, 1: b b0 b1, 2: c c0 c1, 3: d d0 d1);
            out = out.wrapping_add(TILE * stride);
        }
        for starts in rest.as_chunks::<1>().0 {
            tile!(windows, starts, weights, panels, out, stride; 0: a a0 a1);
            out = out.wrapping_add(stride);
        }
    }
}
