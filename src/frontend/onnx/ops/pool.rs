//! Pools.

use crate::diagnostic::{Result, ensure};
use crate::frontend::onnx::node::{Converter, Node, Output, Outputs, many, one};
use crate::frontend::onnx::ops::window::{Window, for_rank};
use crate::frontend::onnx::term::Term;
use crate::ir::{Attrs, attrs};
use crate::tensor::{DType, Tensor};

pub const OPS: &[Converter] = &[
    many("MaxPool", maximum),
    one("AveragePool", |n| average(n, n.input(0))),
    one("LpPool", |n| norm(n, stated_window(n)?)),
    one("GlobalMaxPool", |n| Ok(global(n.input(0), GLOBAL_MAX, "max"))),
    one("GlobalAveragePool", |n| Ok(global_average(n.input(0)))),
    one("GlobalLpPool", |n| norm(n, Window::of(n, n.input(0).shape()?.into_iter().skip(2).collect())?)),
    one("MaxUnpool", unpool),
];

const AVERAGE: [&str; 3] = ["nn.avg_pool1d", "nn.avg_pool2d", "nn.avg_pool3d"];
const GLOBAL_MAX: [&str; 3] = ["nn.adaptive_max_pool1d", "nn.global_max_pool2d", "nn.adaptive_max_pool3d"];
const GLOBAL_AVERAGE: [&str; 3] =
    ["nn.adaptive_avg_pool1d", "nn.global_avg_pool2d", "nn.adaptive_avg_pool3d"];

fn global<'a>(x: Term<'a>, pools: [&str; 3], reduction: &str) -> Term<'a> {
    match x.rank() {
        0..=2 => x,
        4 => x.apply(pools[1]),
        rank @ (3 | 5) => x.set(pools[rank - 3], attrs![output_size = vec![1; rank - 2]]),
        rank => x.reduce(reduction, &(2..rank as i64).collect::<Vec<_>>(), true),
    }
}

pub fn global_average(x: Term) -> Term {
    global(x, GLOBAL_AVERAGE, "mean")
}

fn stated_window(n: &Node) -> Result<Window> {
    let window = Window::of(n, n.required("kernel_shape", Node::ints)?)?;
    n.differs_if(
        window.same.is_some() && window.is_dilated(),
        "its `auto_pad` ignores the dilations of {op}",
    );
    Ok(window)
}

/// How many windows there are along an axis if `ceil_mode` rounds up. None may start behind the input.
fn rounded_up_count(window: &Window, input: i64, axis: usize) -> i64 {
    let (stride, end) = (window.strides[axis], input + window.before[axis]);
    let last = (end + window.after[axis] - window.extent(axis) + stride - 1) / stride;
    if last * stride >= end { last } else { last + 1 }
}

/// Pools `x`, which may lack the batch axis. `fill` pads for `auto_pad` in a call of its own.
fn pool<'a>(
    n: &Node<'a>,
    x: Term<'a>,
    ops: [&'static str; 3],
    fill: Option<Term<'a>>,
    attrs: impl Fn(Attrs) -> Attrs,
) -> Output<'a> {
    let window = stated_window(n)?;
    let lacks_batch = x.rank() == window.rank() + 1;
    let x = if lacks_batch { x.expand(0) } else { x };
    let (window, rounds_up) = (window.fit(x)?, n.flag("ceil_mode", false));
    let (padded, padding) = fill.map_or_else(|| (x, window.padding()), |fill| window.padded(x, fill));
    let shared = window.attrs(padding).with("pool_size", &window.kernel[..]).with("ceil_mode", rounds_up);
    let mut pooled = padded.set(for_rank(ops, window.rank())?, attrs(shared));
    for axis in (0..window.rank()).filter(|_| rounds_up) {
        let Ok(input) = window.input_size(x, axis) else { continue };
        let count = rounded_up_count(&window, input, axis);
        if pooled.known_size(axis as i64 + 2)? > count {
            n.differs("with `ceil_mode`, it keeps a window of {op} that starts behind the input");
            pooled = pooled.slice(axis + 2, 0, count);
        }
    }
    Ok(if lacks_batch { pooled.squeeze(0) } else { pooled })
}

pub fn average<'a>(n: &Node<'a>, x: Term<'a>) -> Output<'a> {
    pool(n, x, AVERAGE, None, |attrs| attrs.with("count_include_pad", n.flag("count_include_pad", false)))
}

fn maximum<'a>(n: &Node<'a>) -> Outputs<'a> {
    let (x, is_column_major) = (n.input(0), n.flag("storage_order", false));
    n.differs_if(is_column_major, "it takes the `storage_order` of {op} for the layout of the data");
    let lowest = x.like(x.dtype().finite_range().0);
    let pooled =
        pool(n, x, ["nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d"], Some(lowest), |attrs| attrs)?;
    if !n.has_output(1) {
        return Ok(vec![pooled]);
    }
    n.differs("it refuses a {op} that gives indices");
    let (shape, pooled_shape, window) = (x.shape()?, pooled.shape()?, stated_window(n)?.fit(x)?);
    ensure!(shape.len() == window.rank() + 2, "indices need data with a batch axis");
    let (planes, plane) = (shape[0] * shape[1], shape[2..].iter().product::<i64>());
    let table = |is_column_major| n.constant(taps(&window, &shape[2..], &pooled_shape[2..], is_column_major));
    let best = x.reshape(&[planes, plane]).take(table(false), 1).reduce("argmax", &[2], false);
    let (windows, count) =
        (best.known_size(1)?, window.kernel.iter().fold(1.0, |all, &size| all * size as f64));
    let tap = best.cast(DType::Int64) + n.counting(DType::Int64, windows) * count;
    let plane_starts = n.counting(DType::Int64, planes).expand(1) * plane as f64;
    Ok(vec![pooled, (table(is_column_major).with("take", tap) + plane_starts).reshape(&pooled_shape)])
}

/// For each window, the position in the plane of each tap. A tap in the padding repeats the nearest real one.
fn taps(window: &Window, input: &[i64], output: &[i64], is_column_major: bool) -> Result<Tensor> {
    let count = |sizes: &[i64]| sizes.iter().fold(1usize, |count, &size| count.saturating_mul(size as usize));
    let shape = [count(output), count(&window.kernel)];
    Tensor::from_int_fn(DType::Int64, &shape, |index| {
        let (mut place, mut tap, mut position) = ((index / shape[1]) as i64, (index % shape[1]) as i64, 0);
        for axis in (0..input.len()).rev() {
            let (start, dilation) =
                (place % output[axis] * window.strides[axis] - window.before[axis], window.dilations[axis]);
            let (first, last) = ((dilation - 1 - start) / dilation, (input[axis] - 1 - start) / dilation);
            let at = start + (tap % window.kernel[axis]).max(first).min(last) * dilation;
            let inner = if is_column_major { &input[..axis] } else { &input[axis + 1..] };
            position += i128::from(at) * i128::from(inner.iter().product::<i64>());
            (place, tap) = (place / output[axis], tap / window.kernel[axis]);
        }
        position
    })
}

fn norm<'a>(n: &Node<'a>, window: Window) -> Output<'a> {
    let (x, p) = (n.input(0), n.float_or("p", 2.0));
    let (mut window, is_even) = (window.fit(x)?, p % 2.0 == 0.0);
    n.differs_if(!is_even, "it keeps the signs inside {op} for an odd `p`");
    n.differs_if(window.is_dilated(), "it refuses the dilations of {op}");
    if n.flag("ceil_mode", false) {
        // Every window must count the same number of elements.
        n.differs("it miscounts the windows of {op} that `ceil_mode` adds");
        for axis in 0..window.rank() {
            let input = window.input_size(x, axis)?;
            let end =
                (rounded_up_count(&window, input, axis) - 1) * window.strides[axis] + window.extent(axis);
            window.after[axis] = (end - input - window.before[axis]).max(0);
        }
    }
    let (x, padding) = window.padded(if is_even { x } else { x.apply("abs") }, x.like(0.0));
    let attrs = window.attrs(padding).with("pool_size", &window.kernel[..]).with("count_include_pad", true);
    let means = x.with("power", p).set(for_rank(AVERAGE, window.rank())?, attrs);
    let count: f64 = window.kernel.iter().map(|&size| size as f64).product();
    Ok((means.apply("abs") * count).with("power", 1.0 / p))
}

fn unpool<'a>(n: &Node<'a>) -> Output<'a> {
    let ([x, indices], window) = (n.inputs(), stated_window(n)?);
    let mut sizes = x.shape()?;
    for axis in 0..window.rank() {
        let covered = (window.input_size(x, axis)? - 1) * window.strides[axis] + window.kernel[axis];
        sizes[axis + 2] = covered - window.before[axis] - window.after[axis];
    }
    let shape = n.optional(2).unwrap_or_else(|| n.vector(&sizes));
    let [zeros, indices, x] =
        [shape.set("dyn.zeros", attrs![dtype = x.dtype()]), indices, x].map(|tensor| tensor.reshape(&[-1]));
    Ok(zeros.call("scatter_elements", &[indices, x], attrs![]).reshape_to(shape))
}
