//! Elementwise arithmetic and conversions on runs of elements.

use super::simd::*;
use super::{BLOCK, check_blocks, load, store};

/// An operation on two 32-bit lanes. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// Rounds towards zero, and gives 0 for a divisor of 0.
    Divide,
    Min,
    Max,
    And,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    /// `if a < b { a } else { b }`, as TVM has it.
    FloatMin,
    FloatMax,
    /// `if a > 0 { a } else { a * b }`
    FloatLeak,
}

/// An operation on one 32-bit lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    ShiftRight(u32),
    ToFloat,
    /// Truncates and saturates.
    ToInt,
    /// Halves go away from zero.
    Round,
    Floor,
    Ceil,
    Sqrt,
    Exp,
}

/// A change of width that keeps the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resize {
    U8ToI16,
    I8ToI16,
    I16ToI32,
    /// Keeps the low byte, so it serves both signs.
    I16ToByte,
}

/// Lanes to read: a run of them, or one block that repeats.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub bytes: &'a [u8],
    pub repeats: bool,
}

impl Lanes<'_> {
    /// The start, and a mask for offsets from it that keeps `count` 32-bit lanes in bounds.
    #[inline(always)]
    fn checked(self, count: usize) -> (*const u8, usize) {
        check_blocks(self.bytes, if self.repeats { 1 } else { count }, 4);
        (self.bytes.as_ptr(), if self.repeats { 0 } else { usize::MAX })
    }
}

pub fn binary(op: Binary, count: usize, a: Lanes, b: Lanes, out: &mut [u8]) {
    check_blocks(out, count, 4);
    let ((a, a_mask), (b, b_mask), out) = (a.checked(count), b.checked(count), out.as_mut_ptr());
    macro_rules! apply {
        ($function:expr) => {
            stepping!(at below 4 * count, by 4 * BLOCK, {
                // SAFETY: all three hold whole blocks up to `count`, or one block if masked.
                unsafe {
                    let (a, b, out) = (a.add(at & a_mask), b.add(at & b_mask), out.add(at));
                    unrolled!(AT in [0, 16, 32, 48] { store(out, AT, $function(load(a, AT), load(b, AT))) });
                }
            })
        };
    }
    match op {
        Binary::Add => apply!(i32x4_add),
        Binary::Subtract => apply!(i32x4_sub),
        Binary::Multiply => apply!(i32x4_mul),
        Binary::Divide => apply!(divide),
        Binary::Min => apply!(i32x4_min),
        Binary::Max => apply!(i32x4_max),
        Binary::And => apply!(v128_and),
        Binary::FloatAdd => apply!(f32x4_add),
        Binary::FloatSubtract => apply!(f32x4_sub),
        Binary::FloatMultiply => apply!(f32x4_mul),
        Binary::FloatDivide => apply!(f32x4_div),
        Binary::FloatMin => apply!(float_min),
        Binary::FloatMax => apply!(float_max),
        Binary::FloatLeak => apply!(leak),
    }
}

pub fn unary(op: Unary, count: usize, input: &[u8], out: &mut [u8]) {
    check_blocks(input, count, 4);
    check_blocks(out, count, 4);
    macro_rules! apply {
        ($function:expr $(, $argument:expr)?) => {
            stepping!(at below 4 * count, by 4 * BLOCK, {
                // SAFETY: both hold whole blocks up to `count`.
                unsafe {
                    let (input, out) = (input.as_ptr().add(at), out.as_mut_ptr().add(at));
                    unrolled!(AT in [0, 16, 32, 48] { store(out, AT, $function(load(input, AT) $(, $argument)?)) });
                }
            })
        };
    }
    match op {
        Unary::ShiftRight(bits) => apply!(i32x4_shr, bits),
        Unary::ToFloat => apply!(f32x4_convert_i32x4),
        Unary::ToInt => apply!(i32x4_trunc_sat_f32x4),
        Unary::Round => apply!(round),
        Unary::Floor => apply!(f32x4_floor),
        Unary::Ceil => apply!(f32x4_ceil),
        Unary::Sqrt => apply!(f32x4_sqrt),
        Unary::Exp => apply!(exp),
    }
}

pub fn resize(op: Resize, count: usize, input: &[u8], out: &mut [u8]) {
    macro_rules! widen {
        ($size:literal, $low:ident, $high:ident, $offsets:tt) => {{
            check_blocks(input, count, $size);
            check_blocks(out, count, 2 * $size);
            stepping!(at below $size * count, by $size * BLOCK, {
                // SAFETY: both hold whole blocks up to `count`.
                unsafe {
                    let (input, out) = (input.as_ptr().add(at), out.as_mut_ptr().add(2 * at));
                    unrolled!(AT in $offsets {
                        let narrow = load(input, AT);
                        store(out, 2 * AT, $low(narrow));
                        store(out, 2 * AT + 16, $high(narrow));
                    });
                }
            })
        }};
    }
    match op {
        Resize::U8ToI16 => widen!(1, i16x8_extend_low_u8x16, i16x8_extend_high_u8x16, [0]),
        Resize::I8ToI16 => widen!(1, i16x8_extend_low_i8x16, i16x8_extend_high_i8x16, [0]),
        Resize::I16ToI32 => widen!(2, i32x4_extend_low_i16x8, i32x4_extend_high_i16x8, [0, 16]),
        Resize::I16ToByte => {
            check_blocks(input, count, 2);
            check_blocks(out, count, 1);
            let low_byte = i16x8_splat(0xff);
            stepping!(at below count, by BLOCK, {
                // SAFETY: both hold whole blocks up to `count`.
                unsafe {
                    let input = input.as_ptr().add(2 * at);
                    let (a, b) = (v128_and(load(input, 0), low_byte), v128_and(load(input, 16), low_byte));
                    store(out.as_mut_ptr(), at, u8x16_narrow_i16x8(a, b));
                }
            });
        }
    }
}

/// Replaces each `i16` by the entry for its low byte.
pub fn look_up(table: &[i16; 256], count: usize, input: &[u8], out: &mut [u8]) {
    let (input, out) = (&input.as_chunks::<2>().0[..count], &mut out.as_chunks_mut::<2>().0[..count]);
    for index in 0..count {
        out[index] = table[usize::from(input[index][0])].to_le_bytes();
    }
}

#[inline(never)]
fn divide(a: v128, b: v128) -> v128 {
    let lane = |a: i32, b: i32| if b == 0 { 0 } else { a.wrapping_div(b) };
    i32x4(
        lane(i32x4_extract_lane::<0>(a), i32x4_extract_lane::<0>(b)),
        lane(i32x4_extract_lane::<1>(a), i32x4_extract_lane::<1>(b)),
        lane(i32x4_extract_lane::<2>(a), i32x4_extract_lane::<2>(b)),
        lane(i32x4_extract_lane::<3>(a), i32x4_extract_lane::<3>(b)),
    )
}

#[inline(always)]
pub(super) fn float_min(a: v128, b: v128) -> v128 {
    f32x4_pmin(b, a)
}

#[inline(always)]
pub(super) fn float_max(a: v128, b: v128) -> v128 {
    f32x4_pmax(b, a)
}

#[inline(always)]
fn leak(x: v128, slope: v128) -> v128 {
    v128_bitselect(x, f32x4_mul(x, slope), f32x4_gt(x, f32x4_splat(0.0)))
}

#[inline(always)]
pub(super) fn round(x: v128) -> v128 {
    // A whole half would carry the float just below 0.5 up to 1.
    let nearly_half = f32x4_splat(0.5f32.next_down());
    f32x4_trunc(f32x4_add(x, v128_or(v128_and(x, f32x4_splat(-0.0)), nearly_half)))
}

/// `2^n * e^r` for `x = n ln 2 + r`, with Taylor's series for the second factor. Good to about two ulps.
#[inline(never)]
fn exp(x: v128) -> v128 {
    // The first part has so few bits that its product with `n` is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    // Beyond these, the result is 0 or infinite. NaN passes through.
    let x = f32x4_pmax(f32x4_pmin(x, f32x4_splat(89.0)), f32x4_splat(-104.0));
    let n = f32x4_nearest(f32x4_mul(x, f32x4_splat(std::f32::consts::LOG2_E)));
    let r = f32x4_sub(f32x4_sub(x, f32x4_mul(n, f32x4_splat(LN_2[0]))), f32x4_mul(n, f32x4_splat(LN_2[1])));
    let mut series = f32x4_splat(1.0 / 5040.0);
    unrolled!(FACTORIAL in [720, 120, 24, 6, 2, 1, 1] {
        series = f32x4_add(f32x4_mul(series, r), f32x4_splat(1.0 / FACTORIAL as f32));
    });
    // `2^n` itself may be out of range, but its halves are not.
    let n = i32x4_trunc_sat_f32x4(n);
    let half = i32x4_shr(n, 1);
    let power = |n| i32x4_shl(i32x4_add(n, i32x4_splat(127)), 23);
    f32x4_mul(f32x4_mul(series, power(half)), power(i32x4_sub(n, half)))
}
