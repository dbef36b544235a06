//! Ways to choose the greatest magnitude that a quantized tensor can represent.

use std::collections::BTreeMap;

use crate::tensor::Tensor;

/// The share of magnitudes that the percentile threshold covers.
const PERCENTILE: f64 = 0.99999;

/// Odd, so that one bin is centred on zero.
const BINS: usize = 8001;
const MIDDLE: usize = BINS / 2;
const LEVELS: usize = 255;

/// The mass given to an empty bin, so that the divergence stays finite.
const SMOOTHING: f64 = 1e-4;

fn finite(tensor: &Tensor) -> impl Iterator<Item = f64> {
    tensor.floats().filter(|value| value.is_finite())
}

pub fn greatest_magnitude(tensor: &Tensor) -> f64 {
    finite(tensor).fold(0.0, |greatest, value| value.abs().max(greatest))
}

pub fn next_power_of_two(tensor: &Tensor) -> f64 {
    // By natural logarithms, as Python's `math.log(x, 2)`, which overshoots at a few exact powers.
    libm::exp2((libm::log(greatest_magnitude(tensor)) / std::f64::consts::LN_2).ceil())
}

pub fn percentile(tensor: &Tensor) -> f64 {
    // The bits of non-negative floats sort as the floats do.
    let mut magnitudes: Vec<u32> = finite(tensor).map(|value| (value.abs() as f32).to_bits()).collect();
    if magnitudes.is_empty() {
        return 0.0;
    }
    let rank = (magnitudes.len() as f64 * PERCENTILE) as usize;
    f32::from_bits(*magnitudes.select_nth_unstable(rank).1).into()
}

/// The threshold at which 255 levels lose the least information about the histogram of the values.
pub fn least_divergence(tensor: &Tensor) -> f64 {
    let limit = greatest_magnitude(tensor);
    if limit == 0.0 {
        return 0.0;
    }
    let width = 2.0 * limit / BINS as f64;
    let mut counts = vec![0; BINS];
    for value in finite(tensor) {
        counts[(((value + limit) / width) as usize).min(BINS - 1)] += 1;
    }
    let histogram = Histogram::new(&counts);
    // For the bins strictly inside the radius, how many hold each count. Equal counts need only one logarithm.
    let mut inner: BTreeMap<u32, u32> = BTreeMap::from([(counts[MIDDLE], 1)]);
    let mut best = (f64::INFINITY, LEVELS / 2);
    for radius in 1..=MIDDLE {
        if radius >= LEVELS / 2 {
            let divergence = histogram.divergence(radius, &inner);
            best = if divergence < best.0 { (divergence, radius) } else { best };
        }
        [MIDDLE - radius, MIDDLE + radius]
            .into_iter()
            .for_each(|bin| *inner.entry(counts[bin]).or_default() += 1);
    }
    (best.1 as f64 + 0.5) * width
}

/// Some bins: the values in them, and how many of them are not empty.
#[derive(Clone, Copy, Default)]
struct Tally {
    mass: f64,
    occupied: f64,
}

impl Tally {
    /// With one more bin.
    fn and(self, count: f64) -> Tally {
        Tally { mass: self.mass + count, occupied: self.occupied + count.min(1.0) }
    }

    /// What each occupied bin gives up, so that the empty ones among `bins` get `SMOOTHING` each.
    fn gift(self, bins: usize) -> f64 {
        SMOOTHING * (bins as f64 - self.occupied) / self.occupied
    }
}

/// For each bin, the tally of those before it.
struct Histogram(Vec<Tally>);

impl Histogram {
    fn new(counts: &[u32]) -> Histogram {
        let mut running = vec![Tally::default()];
        counts.iter().enumerate().for_each(|(bin, &count)| running.push(running[bin].and(count.into())));
        Histogram(running)
    }

    fn between(&self, start: usize, end: usize) -> Tally {
        let (before, through) = (self.0[start], self.0[end.max(start)]);
        Tally { mass: through.mass - before.mass, occupied: through.occupied - before.occupied }
    }

    /// The Kullback-Leibler divergence of `q` from `p`. `p` is the histogram clipped to `radius` bins around zero,
    /// with the clipped values in its outer bins. `q` lacks those, and is even within each level.
    fn divergence(&self, radius: usize, inner: &BTreeMap<u32, u32>) -> f64 {
        let (first, last, bins) = (MIDDLE - radius, MIDDLE + radius, 2 * radius + 1);
        let ends = [self.between(0, first + 1).mass, self.between(last, BINS).mass];
        let level = |index: usize| {
            let is_last = index + 1 == LEVELS;
            // TVM counts the lowest bin as clipped, and gives the last level the bins that are left over.
            let start = first + (index * (bins / LEVELS)).max(1);
            let end = if is_last { last + 1 } else { first + (index + 1) * (bins / LEVELS) };
            let kept = self.between(start, end);
            let outer = if index == 0 {
                ends[0]
            } else if is_last {
                ends[1]
            } else {
                0.0
            };
            (self.between(start, end.min(last)).and(outer), kept.mass / kept.occupied.max(1.0))
        };
        let levels: Vec<(Tally, f64)> = (0..LEVELS).map(level).collect();

        let p = self.between(first + 1, last).and(ends[0]).and(ends[1]);
        let mut q = Tally::default();
        for (tally, share) in levels.iter().filter(|(_, share)| *share > 0.0) {
            q = Tally { mass: q.mass + share * tally.occupied, occupied: q.occupied + tally.occupied };
        }
        if q.occupied == 0.0 {
            return f64::INFINITY;
        }
        // Bins that are empty in `p` are empty in `q` too, and their terms cancel.
        let p_log_p = |count: f64| {
            if count > 0.0 { (count - p.gift(bins)) * libm::log(count - p.gift(bins)) } else { 0.0 }
        };
        let own = inner
            .iter()
            .map(|(&count, &times)| f64::from(times) * p_log_p(count.into()))
            .chain(ends.map(p_log_p));
        let cross = levels.iter().map(|&(tally, share)| {
            let smoothed = if share > 0.0 { share - q.gift(bins) } else { SMOOTHING };
            (tally.mass - tally.occupied * p.gift(bins)) * libm::log(smoothed)
        });
        (own.sum::<f64>() - cross.sum::<f64>()) / p.mass + libm::log(q.mass / p.mass)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::DType;

    fn tensor(len: usize, element: impl FnMut(usize) -> f64) -> Tensor {
        Tensor::from_float_fn(DType::Float32, &[len], element).unwrap()
    }

    #[test]
    fn a_weight_range_is_the_next_power_of_two() {
        let range = |value| next_power_of_two(&tensor(2, |index| [0.01, value][index]));
        assert_eq!([range(-0.3), range(0.5), range(5.0)], [0.5, 0.5, 8.0]);
    }

    #[test]
    fn the_percentile_leaves_out_one_value_in_100_000() {
        assert_eq!(percentile(&tensor(300_001, |index| -(index as f64))), 299_997.0);
        assert_eq!(percentile(&tensor(3, |index| [1.0, f64::NAN, -2.0][index])), 2.0);
    }

    #[test]
    fn the_least_divergence_clips_a_lone_outlier() {
        // The quantiles of a Laplace distribution, whose greatest is 9.9, and one value far beyond them.
        let laplace = |index: usize| libm::log((index / 2 + 1) as f64 / 20_000.0) * [1.0, -1.0][index % 2];
        let threshold =
            least_divergence(&tensor(40_000, |index| if index == 0 { 100.0 } else { laplace(index) }));
        assert!((5.0..12.0).contains(&threshold), "{threshold}");
    }

    /// The expected values are those of TVM's `MinimizeKL` on the same histograms.
    #[test]
    fn the_least_divergence_is_where_tvm_finds_it() {
        let sine = |index: usize| f64::from(libm::sinf(index as f32));
        let tangent = |index: usize| f64::from(libm::tanf(index as f32)).max(0.0);
        for (values, expected) in
            [(tensor(50_000, |i| sine(i).powi(7)), 0.9975), (tensor(50_000, tangent), 230.503)]
        {
            let threshold = least_divergence(&values);
            assert!((threshold / expected - 1.0).abs() < 1e-5, "{threshold} is not {expected}");
        }
    }
}
