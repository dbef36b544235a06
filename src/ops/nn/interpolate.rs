//! The weights with which neighbouring pixels make up a value between them.

/// Weights for consecutive positions along one axis, which may lie outside the image.
#[derive(Clone, Copy)]
pub struct Taps {
    first: i64,
    count: usize,
    weights: [f32; 4],
}

impl Taps {
    /// `position` is a whole number.
    pub fn single(position: f32) -> Taps {
        Taps { first: (position as i32).into(), count: 1, weights: [1.0, 0.0, 0.0, 0.0] }
    }

    pub fn linear(at: f32) -> Taps {
        let t = at - at.floor();
        Taps { count: 2, weights: [1.0 - t, t, 0.0, 0.0], ..Taps::single(at.floor()) }
    }

    /// Keys' cubic convolution kernel.
    pub fn cubic(at: f32, alpha: f32) -> Taps {
        let near = |d: f32| ((alpha + 2.0) * d - (alpha + 3.0)) * d * d + 1.0;
        let far = |d: f32| alpha * (((d - 5.0) * d + 8.0) * d - 4.0);
        let t = at - at.floor();
        Taps {
            count: 4,
            weights: [far(1.0 + t), near(t), near(1.0 - t), far(2.0 - t)],
            ..Taps::single(at.floor() - 1.0)
        }
    }

    /// Gives the weight of the taps outside `0..size` to the others.
    pub fn only_inside(mut self, size: usize) -> Taps {
        for (position, weight) in (self.first..).zip(&mut self.weights) {
            if !(0..size as i64).contains(&position) {
                *weight = 0.0;
            }
        }
        let total: f32 = self.weights.iter().sum();
        Taps { weights: self.weights.map(|weight| weight / total), ..self }
    }

    pub fn iter(self) -> impl Iterator<Item = (i64, f32)> {
        (self.first..).zip(self.weights).take(self.count)
    }
}
