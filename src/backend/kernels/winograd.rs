//! The one-dimensional transforms of Winograd's convolution with three taps, in integers.
//!
//! Inputs and weights are `i16`, and products `i32`. The weights' transforms are scaled to avoid fractions, so
//! results come out as `scale` times the true ones, modulo 2³².

use super::simd::*;
use super::{load, store};

/// How one axis of a tile is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// F(2, 3).
    Two,
    /// F(4, 3).
    Four,
    /// Two results at stride 2: F(2, 2) for the outer taps, and plain products for the middle one.
    Strided,
}

pub struct Facts {
    pub results: usize,
    /// Both the inputs that are read and the products that are taken.
    pub points: usize,
    pub scale: i32,
    /// The most that the transform can multiply the magnitude of an input by.
    pub input_gain: i64,
    pub weight_gain: i64,
}

impl Scheme {
    pub fn facts(self) -> &'static Facts {
        match self {
            Scheme::Two => &Facts { results: 2, points: 4, scale: 2, input_gain: 2, weight_gain: 3 },
            Scheme::Four => &Facts { results: 4, points: 6, scale: 24, input_gain: 10, weight_gain: 7 },
            Scheme::Strided => &Facts { results: 2, points: 5, scale: 1, input_gain: 2, weight_gain: 2 },
        }
    }
}

/// Which transform to apply.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    Weights,
    Inputs,
    Products,
    /// `Products`, then an exact division by a product of scales, then a bias for each lane of a run.
    Results(Division, &'a [u8]),
}

/// Distances in bytes on one side of a transform.
#[derive(Clone, Copy)]
pub struct Spacing {
    /// Between the values that one transform takes or gives.
    pub point: usize,
    /// Between runs.
    pub run: usize,
}

/// Many transforms: `runs` times, one for each lane of `bytes` bytes.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub from: Spacing,
    pub to: Spacing,
    pub runs: usize,
    pub bytes: usize,
}

impl Sweep {
    fn check(&self, memory: &[u8], spacing: Spacing, points: usize) {
        let last = (points - 1) as u64 * spacing.point as u64;
        let last_run = self.runs.saturating_sub(1) as u64 * spacing.run as u64;
        assert!(last.saturating_add(last_run).saturating_add(self.bytes as u64) <= memory.len() as u64);
    }
}

/// Defines a function that loads the named vectors, and stores the array that the body makes of them. With
/// `finishing`, each is divided and gets its bias first.
macro_rules! sweep {
    ($name:ident, [$($input:ident),+] -> [$($output:ident),+], finishing $body:expr) => {
        sweep!($name, [$($input),+] -> [$($output),+], |division, bias, offset| {
            let ([$($output),+], bias) = ($body, load(bias, offset));
            [$(i32x4_add(division.of($output), bias)),+]
        });
    };
    ($name:ident, [$($input:ident),+] -> [$($output:ident),+], |$division:ident, $bias:ident, $offset:ident| $body:expr) => {
        #[inline(never)]
        fn $name(sweep: &Sweep, from: &[u8], to: &mut [u8], $division: Division, bias: &[u8]) {
            sweep.check(from, sweep.from, [$(stringify!($input)),+].len());
            sweep.check(to, sweep.to, [$(stringify!($output)),+].len());
            assert!(sweep.bytes.is_multiple_of(16) && sweep.bytes <= bias.len());
            let (Sweep { from: source, to: target, runs, bytes }, $bias) = (*sweep, bias.as_ptr());
            for run in 0..runs {
                let mut $offset = 0;
                while $offset < bytes {
                    // SAFETY: the checks above cover the bias, and every point of every run.
                    unsafe {
                        let mut at = from.as_ptr().add(run * source.run + $offset).wrapping_sub(source.point);
                        $(
                            at = at.wrapping_add(source.point);
                            let $input = load(at, 0);
                        )+
                        let [$($output),+] = $body;
                        let mut at = to.as_mut_ptr().add(run * target.run + $offset).wrapping_sub(target.point);
                        $(
                            at = at.wrapping_add(target.point);
                            store(at, 0, $output);
                        )+
                    }
                    $offset += 16;
                }
            }
        }
    };
    ($name:ident, [$($input:ident),+] -> [$($output:ident),+], $body:expr) => {
        sweep!($name, [$($input),+] -> [$($output),+], |_division, _bias, _offset| $body);
    };
}

/// Divides an exact multiple: by the inverse of the odd part modulo 2³², and then a shift. The quotient must
/// fit in the bits that the shift leaves.
#[derive(Clone, Copy, Default)]
pub struct Division {
    inverse: i32,
    shift: u32,
}

impl Division {
    pub fn by(divisor: i32) -> Division {
        let shift = divisor.trailing_zeros();
        let odd = divisor >> shift;
        // Each step of Newton's method doubles the three bits that an odd number gets right by itself.
        let inverse = (0..4).fold(odd, |x, _| x.wrapping_mul(2i32.wrapping_sub(odd.wrapping_mul(x))));
        Division { inverse, shift }
    }

    /// Every quotient's magnitude must be less than this.
    pub fn limit(self) -> i64 {
        1 << (31 - self.shift)
    }

    #[inline(always)]
    fn of(self, multiple: v128) -> v128 {
        i32x4_shr(i32x4_mul(multiple, i32x4_splat(self.inverse)), self.shift)
    }
}

pub fn transform(scheme: Scheme, stage: Stage, sweep: &Sweep, from: &[u8], to: &mut [u8]) {
    let function = match (scheme, stage) {
        (Scheme::Two, Stage::Weights) => weights_of_two,
        (Scheme::Two, Stage::Inputs) => inputs_of_two,
        (Scheme::Two, Stage::Products) => products_of_two,
        (Scheme::Two, Stage::Results(..)) => results_of_two,
        (Scheme::Four, Stage::Weights) => weights_of_four,
        (Scheme::Four, Stage::Inputs) => inputs_of_four,
        (Scheme::Four, Stage::Products) => products_of_four,
        (Scheme::Four, Stage::Results(..)) => results_of_four,
        (Scheme::Strided, Stage::Weights) => strided_weights,
        (Scheme::Strided, Stage::Inputs) => strided_inputs,
        (Scheme::Strided, Stage::Products) => strided_products,
        (Scheme::Strided, Stage::Results(..)) => strided_results,
    };
    match stage {
        Stage::Results(division, bias) => function(sweep, from, to, division, bias),
        _ => function(sweep, from, to, Division::default(), from),
    }
}

sweep!(weights_of_two, [g0, g1, g2] -> [u0, u1, u2, u3], {
    let outer = i16x8_add(g0, g2);
    [i16x8_add(g0, g0), i16x8_add(outer, g1), i16x8_sub(outer, g1), i16x8_add(g2, g2)]
});

sweep!(inputs_of_two, [d0, d1, d2, d3] -> [v0, v1, v2, v3], {
    [i16x8_sub(d0, d2), i16x8_add(d1, d2), i16x8_sub(d2, d1), i16x8_sub(d1, d3)]
});

#[inline(always)]
fn combine_two([m0, m1, m2, m3]: [v128; 4]) -> [v128; 2] {
    [i32x4_add(m0, i32x4_add(m1, m2)), i32x4_sub(i32x4_sub(m1, m2), m3)]
}

sweep!(products_of_two, [m0, m1, m2, m3] -> [y0, y1], combine_two([m0, m1, m2, m3]));

sweep!(results_of_two, [m0, m1, m2, m3] -> [y0, y1], finishing combine_two([m0, m1, m2, m3]));

// The points are 0, 1, -1, 2, -2 and infinity. A factor of 4 at 1, -1 and infinity is left to `combine_four`,
// which keeps the weights small.
sweep!(weights_of_four, [g0, g1, g2] -> [u0, u1, u2, u3, u4, u5], {
    let (outer, even, odd) = (i16x8_add(g0, g2), i16x8_add(g0, i16x8_shl(g2, 2)), i16x8_add(g1, g1));
    let six = i16x8_splat(6);
    let (at_one, at_minus_one) = (i16x8_sub(i16x8_splat(0), i16x8_add(outer, g1)), i16x8_sub(g1, outer));
    [i16x8_mul(g0, six), at_one, at_minus_one, i16x8_add(even, odd), i16x8_sub(even, odd), i16x8_mul(g2, six)]
});

sweep!(inputs_of_four, [d0, d1, d2, d3, d4, d5] -> [v0, v1, v2, v3, v4, v5], {
    let (even_at_one, odd_at_one) = (i16x8_sub(d4, i16x8_shl(d2, 2)), i16x8_sub(d3, i16x8_shl(d1, 2)));
    let (even_at_two, half_odd) = (i16x8_sub(d4, d2), i16x8_sub(d3, d1));
    let odd_at_two = i16x8_add(half_odd, half_odd);
    [
        i16x8_add(i16x8_shl(i16x8_sub(d0, d2), 2), even_at_two),
        i16x8_add(even_at_one, odd_at_one),
        i16x8_sub(even_at_one, odd_at_one),
        i16x8_add(even_at_two, odd_at_two),
        i16x8_sub(even_at_two, odd_at_two),
        i16x8_sub(i16x8_sub(d5, d3), i16x8_add(odd_at_two, odd_at_two)),
    ]
});

#[inline(always)]
fn combine_four([m0, m1, m2, m3, m4, m5]: [v128; 6]) -> [v128; 4] {
    let (even_at_one, odd_at_one) = (i32x4_add(m1, m2), i32x4_sub(m1, m2));
    let (even_at_two, half_odd) = (i32x4_add(m3, m4), i32x4_sub(m3, m4));
    let odd_at_two = i32x4_add(half_odd, half_odd);
    [
        i32x4_add(i32x4_add(m0, even_at_two), i32x4_shl(even_at_one, 2)),
        i32x4_add(i32x4_shl(odd_at_one, 2), odd_at_two),
        i32x4_shl(i32x4_add(even_at_one, even_at_two), 2),
        i32x4_shl(i32x4_add(i32x4_add(odd_at_one, odd_at_two), m5), 2),
    ]
}

sweep!(products_of_four, [m0, m1, m2, m3, m4, m5] -> [y0, y1, y2, y3], combine_four([m0, m1, m2, m3, m4, m5]));

sweep!(results_of_four, [m0, m1, m2, m3, m4, m5] -> [y0, y1, y2, y3], finishing {
    combine_four([m0, m1, m2, m3, m4, m5])
});

sweep!(strided_weights, [g0, g1, g2] -> [u0, u1, u2, u3, u4], [g0, i16x8_add(g0, g2), g2, g1, g1]);

sweep!(strided_inputs, [d0, d1, d2, d3, d4] -> [v0, v1, v2, v3, v4], {
    [i16x8_sub(d0, d2), d2, i16x8_sub(d4, d2), d1, d3]
});

#[inline(always)]
fn combine_strided([m0, m1, m2, m3, m4]: [v128; 5]) -> [v128; 2] {
    [i32x4_add(i32x4_add(m0, m3), m1), i32x4_add(i32x4_add(m2, m4), m1)]
}

sweep!(strided_products, [m0, m1, m2, m3, m4] -> [y0, y1], combine_strided([m0, m1, m2, m3, m4]));

sweep!(strided_results, [m0, m1, m2, m3, m4] -> [y0, y1], finishing combine_strided([m0, m1, m2, m3, m4]));
