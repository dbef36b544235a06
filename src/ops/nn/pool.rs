//! Maximum and average pools: with a sliding window, adaptive and global.

use super::Along;
use super::window::{Window, per_axis, spatial_axes};
use crate::diagnostic::{Result, ensure};
use crate::ir::{Attrs, Dim, TensorType, Type};
use crate::ops::Class::{self, AveragePool, MaxPool};
use crate::ops::{AttrDef, AttrKind, EvalCall, Fusion, Hazard, OpDef, TypeCall};
use crate::tensor::{DType, Tensor, shape_text};

const OUT_LAYOUT: AttrDef = AttrDef::str("out_layout", "").boxed();

const fn average_attrs(ones: &'static [i64], zeros: &'static [i64], layout: &'static str) -> [AttrDef; 8] {
    [
        AttrDef::required("pool_size", AttrKind::Ints),
        AttrDef::ints("strides", ones),
        AttrDef::ints("dilation", ones),
        AttrDef::ints("padding", zeros),
        AttrDef::str("layout", layout),
        OUT_LAYOUT,
        AttrDef::flag("ceil_mode", false),
        AttrDef::flag("count_include_pad", false),
    ]
}

const AVERAGE_1D: &[AttrDef] = &average_attrs(&[1], &[0], "NCW");
pub const AVERAGE_2D: &[AttrDef] =
    &AttrDef::with_strings_boxed(average_attrs(&[1, 1], &[0, 0], "NCHW"), true);
const AVERAGE_3D: &[AttrDef] = &average_attrs(&[1, 1, 1], &[0, 0, 0], "NCDHW");

/// A maximum has no `count_include_pad`.
const fn max_attrs(average: &'static [AttrDef]) -> &'static [AttrDef] {
    average.split_at(average.len() - 1).0
}

const fn adaptive_attrs(layout: &'static str) -> [AttrDef; 3] {
    [
        AttrDef::optional("output_size", AttrKind::Ints).always_printed(),
        AttrDef::str("layout", layout),
        OUT_LAYOUT,
    ]
}

const ADAPTIVE_1D: &[AttrDef] = &adaptive_attrs("NCW");
const ADAPTIVE_2D: &[AttrDef] = &adaptive_attrs("NCHW");
const ADAPTIVE_3D: &[AttrDef] = &adaptive_attrs("NCDHW");
const GLOBAL: &[AttrDef] = &[AttrDef::str("layout", "NCHW").boxed(), OUT_LAYOUT];

const fn pool(name: &'static str, class: Class, spatial_rank: usize, summary: &'static str) -> OpDef {
    OpDef::new(name, &["data"], relation)
        .summary(summary)
        .class(class)
        .spatial(spatial_rank)
        .fusion(Fusion::OutElementwiseFusable)
        .eval(evaluate)
}

const MAX: &str = "The greatest element in each window.";
const AVERAGE: &str = "The mean of each window. Integers are summed in their own dtype, and can overflow.";
const ADAPTIVE_MAX: &str = "The greatest element in each of `output_size` windows that cover the input.";
const ADAPTIVE_AVERAGE: &str = "The mean of each of `output_size` windows that cover the input.";

pub static OPS: &[OpDef] = &[
    pool("nn.max_pool1d", MaxPool, 1, MAX).attrs("relay.attrs.MaxPool1DAttrs", max_attrs(AVERAGE_1D)),
    pool("nn.max_pool2d", MaxPool, 2, MAX).attrs("relay.attrs.MaxPool2DAttrs", max_attrs(AVERAGE_2D)),
    pool("nn.max_pool3d", MaxPool, 3, MAX).attrs("relay.attrs.MaxPool3DAttrs", max_attrs(AVERAGE_3D)),
    pool("nn.avg_pool1d", AveragePool, 1, AVERAGE).attrs("relay.attrs.AvgPool1DAttrs", AVERAGE_1D),
    pool("nn.avg_pool2d", AveragePool, 2, AVERAGE).attrs("relay.attrs.AvgPool2DAttrs", AVERAGE_2D),
    pool("nn.avg_pool3d", AveragePool, 3, AVERAGE).attrs("relay.attrs.AvgPool3DAttrs", AVERAGE_3D),
    pool("nn.adaptive_max_pool1d", MaxPool, 1, ADAPTIVE_MAX)
        .attrs("relay.attrs.AdaptivePool1DAttrs", ADAPTIVE_1D),
    pool("nn.adaptive_max_pool2d", MaxPool, 2, ADAPTIVE_MAX)
        .attrs("relay.attrs.AdaptivePool2DAttrs", ADAPTIVE_2D),
    pool("nn.adaptive_max_pool3d", MaxPool, 3, ADAPTIVE_MAX)
        .attrs("relay.attrs.AdaptivePool3DAttrs", ADAPTIVE_3D),
    pool("nn.adaptive_avg_pool1d", AveragePool, 1, ADAPTIVE_AVERAGE)
        .attrs("relay.attrs.AdaptivePool1DAttrs", ADAPTIVE_1D),
    pool("nn.adaptive_avg_pool2d", AveragePool, 2, ADAPTIVE_AVERAGE)
        .attrs("relay.attrs.AdaptivePool2DAttrs", ADAPTIVE_2D),
    pool("nn.adaptive_avg_pool3d", AveragePool, 3, ADAPTIVE_AVERAGE)
        .attrs("relay.attrs.AdaptivePool3DAttrs", ADAPTIVE_3D),
    pool("nn.global_max_pool2d", MaxPool, 2, "The greatest element of each image plane.")
        .attrs("relay.attrs.GlobalPool2DAttrs", GLOBAL),
    pool("nn.global_avg_pool2d", AveragePool, 2, "The mean of each image plane.")
        .attrs("relay.attrs.GlobalPool2DAttrs", GLOBAL),
];

/// The windows of any `nn` or `qnn` pool.
pub struct PoolGeometry {
    /// Where the spatial axes are in the data and the result.
    pub axes: Vec<usize>,
    /// One per spatial axis; none if the pool is adaptive or global.
    pub windows: Vec<Window>,
    /// The shape of the result.
    pub result: Vec<Dim>,
    data: TensorType,
    count_include_pad: bool,
}

/// The input positions that one output position covers along one spatial axis.
#[derive(Clone, Copy, Debug)]
pub struct Covered {
    pub first: usize,
    pub count: usize,
    pub step: usize,
    /// This axis's factor of what an average divides by.
    pub divisor: i64,
}

impl PoolGeometry {
    pub fn new(op: &OpDef, data: &TensorType, attrs: &Attrs) -> Result<PoolGeometry> {
        let axes = spatial_axes(op, attrs, data.rank())?;
        let mut result = data.shape.to_vec();
        let mut windows = Vec::new();
        if attrs.find("pool_size").is_some() {
            let sizes = per_axis(attrs, "pool_size", axes.len(), 1)?;
            windows = Window::all(attrs, &sizes, "dilation")?;
            for (&axis, window) in axes.iter().zip(&windows) {
                let round_up = if attrs.flag("ceil_mode") { window.stride - 1 } else { 0 };
                // TVM rounds towards zero here, so a window that overhangs by less than a stride counts.
                let size =
                    (window.travel(result[axis]) + round_up).known().map(|travel| travel / window.stride);
                ensure!(
                    size.is_none_or(|size| size >= -1),
                    "the window {} does not fit the data {}",
                    shape_text(&sizes),
                    shape_text(&data.shape)
                );
                result[axis] = Dim::from(size) + 1;
            }
        } else if attrs.find("output_size").is_none() {
            axes.iter().for_each(|&axis| result[axis] = 1.into());
        } else if !attrs.ints("output_size").is_empty() {
            let sizes = per_axis(attrs, "output_size", axes.len(), 0)?;
            axes.iter().zip(sizes).for_each(|(&axis, size)| result[axis] = size.into());
        }
        let count_include_pad = attrs.optional("count_include_pad").as_int() == Some(1);
        Ok(PoolGeometry { axes, windows, result, data: data.clone(), count_include_pad })
    }

    /// For the spatial axis numbered `spatial`, whose sizes must be known.
    pub fn covered(&self, spatial: usize, position: usize) -> Covered {
        let size = |shape: &[Dim]| shape[self.axes[spatial]].known().unwrap_or_default();
        let input = size(&self.data.shape);
        let Some(&window) = self.windows.get(spatial) else {
            let (position, output) = (position as i64, size(&self.result).max(1));
            let first = position * input / output;
            let count = ((position + 1) * input + output - 1) / output - first;
            return Covered { first: first as usize, count: count as usize, step: 1, divisor: count };
        };
        let start = window.source(position, 0);
        let taps_before =
            |end: i64| (end - start + window.dilation - 1).div_euclid(window.dilation).clamp(0, window.size);
        let (skipped, inside) = (taps_before(0), taps_before(input) - taps_before(0));
        Covered {
            first: (start + skipped * window.dilation).clamp(0, input) as usize,
            count: inside as usize,
            step: window.dilation as usize,
            divisor: if self.count_include_pad { taps_before(input + window.after) } else { inside },
        }
    }
}

pub fn relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    Ok(Type::tensor(data.dtype, PoolGeometry::new(call.op, data, call.attrs)?.result))
}

fn evaluate(call: &EvalCall) -> Result<Tensor> {
    let data = call.tensor(0)?;
    if call.op.class == MaxPool { maximum(call, data) } else { average(call, data) }
}

/// Walks the windows of a pool over real data.
struct Sweep {
    pool: PoolGeometry,
    shape: Vec<usize>,
    /// For each axis: the data's, the result's, and its number among the spatial axes.
    axes: Vec<(Along, Along, Option<usize>)>,
}

impl Sweep {
    fn new(call: &EvalCall, data: &Tensor) -> Result<Sweep> {
        let pool = PoolGeometry::new(call.op, &TensorType::of(data), call.attrs)?;
        let shape = call.result_shape()?;
        let describe = |axis| {
            let spatial = pool.axes.iter().position(|&spatial| spatial == axis);
            (Along::new(data.shape(), axis), Along::new(&shape, axis), spatial)
        };
        Ok(Sweep { axes: (0..shape.len()).map(describe).collect(), pool, shape })
    }

    /// Visits the flat index of each element in the window of the result's element `index`, and returns
    /// what an average divides by.
    fn visit(&self, index: usize, visit: &mut dyn FnMut(usize)) -> i128 {
        let (mut origin, mut divisor) = (0, 1);
        let mut runs = [(1, 0); 3];
        for &(input, output, spatial) in &self.axes {
            let mut first = output.position(index);
            if let Some(spatial) = spatial {
                let covered = self.pool.covered(spatial, first);
                runs[spatial] = (covered.count, covered.step.min(input.size) * input.stride);
                divisor *= i128::from(covered.divisor);
                first = covered.first;
            }
            origin += first * input.stride;
        }
        let [a, b, c] = runs.map(|(count, step)| (0..count).map(move |tap| tap * step));
        a.for_each(|a| b.clone().for_each(|b| c.clone().for_each(|c| visit(origin + a + b + c))));
        divisor
    }
}

/// Padding holds the dtype's least finite value.
fn maximum(call: &EvalCall, data: &Tensor) -> Result<Tensor> {
    let sweep = Sweep::new(call, data)?;
    if data.dtype().is_float() {
        call.float_result(|index| {
            let mut max = data.dtype().finite_range().0;
            sweep.visit(index, &mut |source| max = max.max(data.float(source)));
            max
        })
    } else {
        call.int_result(|index| {
            let mut max = data.dtype().int_range().0;
            sweep.visit(index, &mut |source| max = max.max(data.int(source)));
            max
        })
    }
}

/// The result has the dtype of `data`. An integer mean rounds towards zero.
pub fn average(call: &EvalCall, data: &Tensor) -> Result<Tensor> {
    let (sweep, dtype) = (Sweep::new(call, data)?, data.dtype());
    if dtype.is_float() {
        return Tensor::from_float_fn(dtype, &sweep.shape, |index| {
            let mut sum = 0.0;
            let divisor = sweep.visit(index, &mut |source| sum += data.float(source));
            sum / divisor.max(1) as f64
        });
    }
    // An adaptive pool counts its elements in the data's dtype too.
    let counter = if sweep.pool.windows.is_empty() { dtype } else { DType::Int64 };
    Tensor::from_int_fn(dtype, &sweep.shape, |index| {
        let mut sum = 0;
        let divisor = sweep.visit(index, &mut |source| sum += data.int(source));
        call.wrap(dtype, sum).checked_div(call.wrap(counter, divisor.max(1))).unwrap_or_else(|| {
            call.report(Hazard::DivisionByZero);
            0
        })
    })
}
