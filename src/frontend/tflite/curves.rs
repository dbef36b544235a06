//! Sigmoid and tanh of int16, to the bit as TFLite's integer LSTM computes them.
//!
//! They are up to 12 steps off the true curves. A recurrence turns that into other int8 results, so floats will not do.
//! A number with `whole` bits before its point is in steps of `2^(whole - 15)`, and results have none.

const ONE: i32 = i16::MAX as i32;
/// With two whole bits.
const WIDE_ONE: i32 = 1 << 13;

fn fixed(real: f64, whole: u32) -> i32 {
    (real * f64::from(1 << (15 - whole))).round() as i32
}

fn saturated(x: i32) -> i32 {
    x.clamp(-ONE - 1, ONE)
}

/// The whole bits of the factors add up.
fn times(a: i32, b: i32) -> i32 {
    saturated((a * b + (1 << 14)) >> 15)
}

/// `exp(-distance)`: a Taylor series around -1/8 for the last quarter, and a factor for each bit above it.
fn decay(distance: i32, whole: u32) -> i32 {
    let quarter = 1 << (13 - whole);
    match distance {
        0 => return ONE,
        _ if distance > 128 * quarter => return 0,
        _ => {}
    }
    let (quarters, rest) = ((distance - 1) / quarter, (distance - 1) % quarter + 1);
    let x = fixed(0.125, 0) - (rest << whole);
    let square = times(x, x);
    let higher = times(((times(square, square) + 2) >> 2) + times(square, x), fixed(1.0 / 3.0, 0));
    let centre = fixed(libm::exp(-0.125), 0);
    let series = saturated(centre + times(centre, x + ((higher + square + 1) >> 1)));
    let factor = |bit: i32| fixed(libm::exp(-f64::from(1 << bit) / 4.0), 0);
    (0..7).filter(|bit| quarters >> bit & 1 == 1).map(factor).fold(series, times)
}

/// `2 / (1 + x)` with two whole bits, by three steps of Newton's method.
fn two_over_one_plus(x: i32) -> i32 {
    let half = (x + ONE + 1) >> 1;
    let guess = fixed(48.0 / 17.0, 2) + times(half, fixed(-32.0 / 17.0, 2));
    (0..3).fold(guess, |guess, _| guess + saturated(times(guess, WIDE_ONE - times(half, guess)) << 2))
}

pub fn sigmoid(x: i32, whole: u32) -> i32 {
    let upper = saturated(two_over_one_plus(decay(x.abs(), whole)) << 1);
    match x {
        0 => 1 << 14,
        1.. => upper,
        _ => ONE - upper,
    }
}

pub fn tanh(x: i32, whole: u32) -> i32 {
    x.signum() * saturated((two_over_one_plus(decay(x.abs(), whole + 1)) - WIDE_ONE) << 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_stay_near_the_true_curves() {
        for (x, whole) in (-ONE - 1..=ONE).step_by(7).flat_map(|x| [0, 3, 6].map(|whole| (x, whole))) {
            let real = f64::from(x) / f64::from(1 << (15 - whole));
            assert!((tanh(x, whole) - fixed(real.tanh(), 0)).abs() <= 16, "tanh of {real}");
            assert!(
                (sigmoid(x, whole) - fixed(1.0 / (1.0 + (-real).exp()), 0)).abs() <= 8,
                "sigmoid of {real}"
            );
        }
    }
}
