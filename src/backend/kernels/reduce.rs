//! The maximum or the sum of each window, channel by channel.

use super::simd::*;
use super::{Windows, check_runs, load, store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    MaxI16,
    MaxI32,
    /// Passes over NaN, and gives at least the least finite value.
    MaxF32,
    /// The sums are `i32`.
    SumI16,
    SumI32,
    SumF32,
}

/// Writes `channels` results for each window, with no gaps.
pub fn reduce(reduction: Reduction, windows: Windows, channels: usize, out: &mut [u8]) {
    assert!(channels <= out.len() / 2);
    // Each turn makes two vectors of results, from `$taken` bytes at every tap.
    macro_rules! fold {
        ($size:literal, $taken:literal, $start:expr, $read:expr, $combine:expr) => {{
            let (stride, turns) = (channels * $size, channels.div_ceil(32 / $size));
            windows.check(turns * $taken);
            check_runs(out, windows.starts.len(), stride, turns * 32);
            let mut out = out.as_mut_ptr();
            for &start in windows.starts {
                for turn in 0..turns {
                    // SAFETY: the two checks above cover every turn of every window.
                    unsafe {
                        let input = windows.input.as_ptr().add(start as usize + turn * $taken);
                        let (mut low, mut high) = ($start, $start);
                        for &tap in windows.taps {
                            let (a, b) = $read(input.add(tap as usize));
                            (low, high) = ($combine(low, a), $combine(high, b));
                        }
                        store(out.add(32 * turn), 0, low);
                        store(out.add(32 * turn), 16, high);
                    }
                }
                out = out.wrapping_add(stride);
            }
        }};
    }
    match reduction {
        Reduction::MaxI16 => fold!(2, 32, i16x8_splat(i16::MIN), load_two, i16x8_max),
        Reduction::MaxI32 => fold!(4, 32, i32x4_splat(i32::MIN), load_two, i32x4_max),
        Reduction::MaxF32 => fold!(4, 32, f32x4_splat(f32::MIN), load_two, f32x4_pmax),
        Reduction::SumI16 => fold!(4, 16, i32x4_splat(0), load_widened, i32x4_add),
        Reduction::SumI32 => fold!(4, 32, i32x4_splat(0), load_two, i32x4_add),
        Reduction::SumF32 => fold!(4, 32, f32x4_splat(0.0), load_two, f32x4_add),
    }
}

/// # Safety
/// 32 bytes must be readable.
#[inline(always)]
unsafe fn load_two(from: *const u8) -> (v128, v128) {
    unsafe { (load(from, 0), load(from, 16)) }
}

/// # Safety
/// 16 bytes must be readable.
#[inline(always)]
unsafe fn load_widened(from: *const u8) -> (v128, v128) {
    let narrow = unsafe { load(from, 0) };
    (i32x4_extend_low_i16x8(narrow), i32x4_extend_high_i16x8(narrow))
}
