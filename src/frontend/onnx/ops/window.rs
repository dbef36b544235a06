//! The sliding window of convolutions and pools, from a node's attributes.

use crate::diagnostic::{Result, ensure, error};
use crate::frontend::onnx::node::Node;
use crate::frontend::onnx::term::Term;
use crate::ir::{AttrValue, Attrs, attrs};

/// Relay holds these attributes in 32 bits. The bound also keeps their products inside an `i64`.
const LARGEST: i64 = i32::MAX as i64;

/// Each list has a value for each spatial axis.
pub struct Window {
    pub kernel: Vec<i64>,
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    pub before: Vec<i64>,
    pub after: Vec<i64>,
    /// Whether the padding is chosen to keep the size, and then whether its odd element goes first.
    pub same: Option<Side>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Before,
    After,
}

/// An attribute with `count` values from `least` on, which is also their default.
pub fn per_axis(n: &Node, name: &str, count: usize, least: i64) -> Result<Vec<i64>> {
    let values = n.ints(name).filter(|values| !values.is_empty()).unwrap_or_else(|| vec![least; count]);
    ensure!(
        values.len() == count && values.iter().all(|value| (least..=LARGEST).contains(value)),
        "`{name}` needs {count} values from {least} to {LARGEST}, but is {}",
        AttrValue::from(values)
    );
    Ok(values)
}

/// The operator for one, two or three spatial axes.
pub fn for_rank(ops: [&'static str; 3], spatial: usize) -> Result<&'static str> {
    let op = ops.get(spatial.wrapping_sub(1)).copied();
    op.ok_or_else(|| error!("Relay has this for 1, 2 or 3 spatial axes, not for {spatial}"))
}

impl Window {
    pub fn of(n: &Node, kernel: Vec<i64>) -> Result<Window> {
        let rank = kernel.len();
        ensure!(
            kernel.iter().all(|size| (1..=LARGEST).contains(size)),
            "the window {} needs sizes from 1 to {LARGEST}",
            AttrValue::from(kernel)
        );
        let mut before = per_axis(n, "pads", 2 * rank, 0)?;
        let mode = n.choice("auto_pad", &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]);
        if mode != "NOTSET" {
            before.fill(0);
        }
        let same =
            mode.starts_with("SAME").then_some(if mode == "SAME_LOWER" { Side::Before } else { Side::After });
        let (strides, dilations) = (per_axis(n, "strides", rank, 1)?, per_axis(n, "dilations", rank, 1)?);
        Ok(Window { kernel, strides, dilations, after: before.split_off(rank), before, same })
    }

    /// The window of a convolution with this weight, whose first two axes are channels.
    pub fn of_weight(n: &Node, weight: Term) -> Result<Window> {
        let kernel = weight.shape()?.into_iter().skip(2).collect();
        Window::of(n, n.ints("kernel_shape").filter(|stated| !stated.is_empty()).unwrap_or(kernel))
    }

    /// A new first axis, along which the window has one tap.
    pub fn add_first_axis(&mut self) {
        for list in [&mut self.kernel, &mut self.strides, &mut self.dilations] {
            list.insert(0, 1);
        }
        self.before.insert(0, 0);
        self.after.insert(0, 0);
    }

    pub fn rank(&self) -> usize {
        self.kernel.len()
    }

    /// The distance from the first tap to past the last.
    pub fn extent(&self, axis: usize) -> i64 {
        (self.kernel[axis] - 1) * self.dilations[axis] + 1
    }

    pub fn is_dilated(&self) -> bool {
        self.dilations.iter().any(|&dilation| dilation > 1)
    }

    /// The size of a spatial axis of `x`.
    pub fn input_size(&self, x: Term, axis: usize) -> Result<i64> {
        ensure!(x.rank() == self.rank() + 2, "a window of {} axes does not fit {}", self.rank(), x.ty());
        let size = x.known_size(axis as i64 + 2)?;
        ensure!(size <= LARGEST, "{} is too large", x.ty());
        Ok(size)
    }

    /// Shares out the padding of an axis.
    pub fn pad(&mut self, axis: usize, total: i64, odd_one: Side) {
        self.before[axis] = if odd_one == Side::Before { total - total / 2 } else { total / 2 };
        self.after[axis] = total - self.before[axis];
    }

    /// Works out the padding that `auto_pad` asks for.
    pub fn fit(mut self, x: Term) -> Result<Window> {
        let Some(side) = self.same else { return Ok(self) };
        for axis in 0..self.rank() {
            let last_start = (self.input_size(x, axis)? - 1).rem_euclid(self.strides[axis]);
            self.pad(axis, (self.extent(axis) - 1 - last_start).max(0), side);
        }
        Ok(self)
    }

    /// TVM gives the padding of `auto_pad` a call of its own. Gives that call, and the padding that is left.
    pub fn padded<'a>(&self, x: Term<'a>, value: Term<'a>) -> (Term<'a>, Vec<i64>) {
        if self.same.is_none() {
            return (x, self.padding());
        }
        let spatial = self.before.iter().zip(&self.after).map(|(&before, &after)| [before, after]);
        let widths: Vec<_> = [[0, 0]; 2].into_iter().chain(spatial).collect();
        (x.call("nn.pad", &[value], attrs![pad_width = widths]), vec![0; 2 * self.rank()])
    }

    pub fn padding(&self) -> Vec<i64> {
        [&self.before[..], &self.after].concat()
    }

    /// What convolutions and pools share.
    pub fn attrs(&self, padding: Vec<i64>) -> Attrs {
        attrs![strides = &self.strides[..], dilation = &self.dilations[..], padding = padding]
    }
}
