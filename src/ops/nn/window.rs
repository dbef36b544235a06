//! The sliding window of convolutions and pools, and the attributes that describe it.

use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{AttrValue, Attrs, Dim};
use crate::ops::{Layout, OpDef};

/// TVM holds these attributes in 32 bits. The bound also keeps products of two of them inside an `i64`.
const LARGEST: i64 = i32::MAX as i64;

/// How a window moves along one spatial axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The number of taps.
    pub size: i64,
    pub stride: i64,
    pub dilation: i64,
    /// Padding in front of the input.
    pub before: i64,
    pub after: i64,
}

impl Window {
    /// A window per spatial axis, from `strides`, `padding` and the named dilation attribute.
    pub(super) fn all(attrs: &Attrs, sizes: &[i64], dilation: &str) -> Result<Vec<Window>> {
        let rank = sizes.len();
        let strides = per_axis(attrs, "strides", rank, 1)?;
        let dilations = per_axis(attrs, dilation, rank, 1)?;
        let padding = full_padding(attrs, rank)?;
        ensure!(
            sizes.iter().all(|size| (1..=LARGEST).contains(size)),
            "the window {} needs sizes from 1 to {LARGEST}",
            AttrValue::from(sizes)
        );
        let window = |axis: usize| Window {
            size: sizes[axis],
            stride: strides[axis],
            dilation: dilations[axis],
            before: padding[axis],
            after: padding[rank + axis],
        };
        Ok((0..rank).map(window).collect())
    }

    /// The distance from the first tap to past the last.
    pub fn extent(self) -> i64 {
        (self.size - 1) * self.dilation + 1
    }

    /// The input position under a tap; outside the input, it is in the padding.
    pub fn source(self, output: usize, tap: usize) -> i64 {
        output as i64 * self.stride + tap as i64 * self.dilation - self.before
    }

    /// How far the window can move over the padded input.
    pub(super) fn travel(self, input: Dim) -> Dim {
        input + self.before + self.after - self.extent()
    }
}

/// The padding before every axis and then after every axis, whichever form the attribute has.
pub fn full_padding(attrs: &Attrs, rank: usize) -> Result<Vec<i64>> {
    let padding = bounded(attrs, "padding", -LARGEST)?;
    ensure!(
        [1, rank, 2 * rank].contains(&padding.len()),
        "`padding` needs one value, one for each of the {rank} spatial axes, or two for each, but is {}",
        attrs.get("padding")
    );
    Ok(padding.into_iter().cycle().take(2 * rank).collect())
}

/// An attribute with a value of at least `least` for each of `rank` axes. One value, however often it is
/// written, stands for all.
pub(super) fn per_axis(attrs: &Attrs, name: &str, rank: usize, least: i64) -> Result<Vec<i64>> {
    match bounded(attrs, name, least)?[..] {
        ref values if values.len() == rank => Ok(values.to_vec()),
        [first, ref rest @ ..] if rest.iter().all(|&value| value == first) => Ok(vec![first; rank]),
        _ => bail!("`{name}` needs a value for each of {rank} axes, but is {}", attrs.get(name)),
    }
}

/// An integer attribute that must be at least 1.
pub(super) fn positive(attrs: &Attrs, name: &str) -> Result<i64> {
    let value = attrs.int(name);
    ensure!((1..=LARGEST).contains(&value), "`{name}` must be from 1 to {LARGEST}, but is {value}");
    Ok(value)
}

fn bounded(attrs: &Attrs, name: &str, least: i64) -> Result<Vec<i64>> {
    let values = attrs.ints(name);
    ensure!(
        values.iter().all(|value| (least..=LARGEST).contains(value)),
        "`{name}` needs values from {least} to {LARGEST}, but is {}",
        attrs.get(name)
    );
    Ok(values)
}

/// The spatial axes of an operator: `W`, `HW` or `DHW`.
fn spatial_names(op: &OpDef) -> &'static str {
    match op.spatial_rank {
        1 => "W",
        3 => "DHW",
        _ => "HW",
    }
}

/// `leading` followed by the operator's spatial axes: `NCHW`, `OIW`.
pub(super) fn plain_layout(leading: &str, op: &OpDef) -> Result<Layout> {
    Layout::parse(&format!("{leading}{}", spatial_names(op)))
}

/// Where the operator's spatial axes are in data of `rank` axes that has the attribute `layout`.
pub(super) fn spatial_axes(op: &OpDef, attrs: &Attrs, rank: usize) -> Result<Vec<usize>> {
    let layout = Layout::parse(attrs.str("layout"))?;
    let find = |name: char| match layout.index_of(name) {
        Some(axis) if axis >= rank => bail!("the layout \"{layout}\" does not fit data of rank {rank}"),
        Some(axis) if layout.factor_of(name).is_none() => Ok(axis),
        _ => bail!("the layout \"{layout}\" needs an axis {name} that is not split"),
    };
    spatial_names(op).chars().map(find).collect()
}
