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

/// Writes eight sums for each window, `stride` bytes apart. At each tap it reads `steps` lanes in a row.
pub fn multiply(float: bool, windows: Windows, steps: usize, panel: &[u8], out: &mut [u8], stride: usize) {
    assert!(steps > 0 && (windows.taps.len() as u64 * steps as u64) < (panel.len() / STEP) as u64);
    windows.check(4 * steps);
    check_runs(out, windows.starts.len(), stride, STEP);
    let multiply = if float { multiply_tiles::<true> } else { multiply_tiles::<false> };
    // SAFETY: the three checks above cover the panel, the input and the output.
    unsafe { multiply(&windows, steps, panel.as_ptr(), out.as_mut_ptr(), stride) }
}

/// One tile, with a name for each pixel's input and its two vectors of sums.
macro_rules! tile {
    ($windows:ident, $starts:ident, $steps:ident, $panel:ident, $out:ident, $stride:ident;
     $($pixel:literal: $input:ident $low:ident $high:ident),+) => {{
        let (first_low, first_high) = (load($panel, 0), load($panel, 16));
        $(
            let $input = $windows.input.as_ptr().add($starts[$pixel] as usize);
            let (mut $low, mut $high) = (first_low, first_high);
        )+
        let mut weights = $panel;
        for &tap in $windows.taps {
            let mut at = tap as usize;
            let end = at + 4 * $steps;
            loop {
                weights = weights.add(STEP);
                let (low_weights, high_weights) = (load(weights, 0), load(weights, 16));
                $(
                    let x = v128_load32_splat($input.add(at).cast());
                    $low = multiply_add::<FLOAT>($low, x, low_weights);
                    $high = multiply_add::<FLOAT>($high, x, high_weights);
                )+
                at += 4;
                if at == end {
                    break;
                }
            }
        }
        $(
            store($out, 0, $low);
            store($out, 16, $high);
            $out = $out.wrapping_add($stride);
        )+
    }};
}

/// # Safety
/// The checks of `multiply` must hold.
#[inline(never)]
unsafe fn multiply_tiles<const FLOAT: bool>(
    windows: &Windows,
    steps: usize,
    panel: *const u8,
    mut out: *mut u8,
    stride: usize,
) {
    let (tiles, rest) = windows.starts.as_chunks::<TILE>();
    unsafe {
        for starts in tiles {
            tile!(windows, starts, steps, panel, out, stride; 0: a a0 a1, 1: b b0 b1, 2: c c0 c1, 3: d d0 d1);
        }
        for starts in rest.as_chunks::<1>().0 {
            tile!(windows, starts, steps, panel, out, stride; 0: a a0 a1);
        }
    }
}
