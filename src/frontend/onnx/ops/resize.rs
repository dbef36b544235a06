//! Resizing and sampling images. TVM's operator is used wherever it gives what ONNX means.

use crate::diagnostic::{Result, ensure, error};
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::ops::resample::{Kernel, Sampling};
use crate::frontend::onnx::ops::window::for_rank;
use crate::frontend::onnx::term::Term;
use crate::ir::{Attrs, Dim, attrs};
use crate::tensor::{DType, Tensor};

pub const OPS: &[Converter] = &[one("Resize", resize), one("Upsample", upsample), one("GridSample", sample)];

const CROP: &str = "tf_crop_and_resize";

/// What the node's attributes say of every axis.
fn settings(n: &Node, is_early: bool) -> Sampling {
    const COORDINATES: &[&str] = &[
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_half_pixel_for_nn",
        CROP,
    ];
    let rounding = n.choice("nearest_mode", &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]);
    let alpha = n.float_or("cubic_coeff_a", -0.75);
    Sampling {
        kernel: match n.choice("mode", &["nearest", "linear", "bilinear", "cubic"]) {
            "nearest" => Kernel::Nearest(if is_early { "floor" } else { rounding }),
            "cubic" => Kernel::Cubic { alpha },
            _ => Kernel::Linear,
        },
        coordinates: if is_early {
            "asymmetric"
        } else {
            n.choice("coordinate_transformation_mode", COORDINATES)
        },
        antialias: n.flag("antialias", false),
        excludes_outside: n.flag("exclude_outside", false),
        input: 1,
        output: 1,
        scale: 1.0,
        region: [0.0, 1.0],
    }
}

/// What Relay's operator does along an axis, when it has `spatial` of them.
fn as_in_relay(axis: &Sampling, spatial: usize) -> Sampling {
    let repeats = spatial == 2 && axis.coordinates == "asymmetric" && axis.output % axis.input == 0;
    Sampling {
        kernel: if repeats && matches!(axis.kernel, Kernel::Nearest(_)) {
            Kernel::Nearest("floor")
        } else {
            axis.kernel
        },
        coordinates: axis.coordinates.trim_end_matches("_symmetric"),
        antialias: false,
        scale: axis.output as f64 / axis.input as f64,
        ..*axis
    }
}

/// The new sizes of some axes, as the node gives them.
struct Request<'a> {
    settings: Sampling,
    axes: Vec<usize>,
    /// Scales if these are floats, and else sizes.
    amounts: Term<'a>,
    regions: Option<Term<'a>>,
}

impl<'a> Request<'a> {
    fn is_known(&self, x: Term) -> bool {
        self.amounts.value().is_some()
            && self.regions.is_none_or(|regions| regions.value().is_some())
            && (2..x.rank() as i64).all(|axis| x.dim(axis) != Ok(Dim::Any))
    }

    /// For each axis of `x`. One whose size only a run tells counts as having size 1, and must keep its size.
    fn samplings(&self, n: &Node, x: Term) -> Result<Vec<Sampling>> {
        let floats = |term: Term| term.value().map_or_else(Vec::new, |value| value.floats().collect());
        let (amounts, regions, count) = (floats(self.amounts), self.regions.map(floats), self.axes.len());
        ensure!(amounts.len() == count, "it has {} scales or sizes for {count} axes", amounts.len());
        ensure!(
            regions.as_ref().is_none_or(|all| all.len() == 2 * count),
            "`roi` needs {} values",
            2 * count
        );
        let unchanged = |size: &Dim| Sampling {
            input: size.known().unwrap_or(1),
            output: size.known().unwrap_or(1),
            ..self.settings
        };
        let mut all: Vec<_> = x.ty().shape.iter().map(unchanged).collect();
        let is_scaled = self.amounts.dtype().is_float();
        let ratios = self.axes.iter().zip(&amounts).map(|(&axis, size)| size / all[axis].input as f64);
        let common_scale =
            match n.choice("keep_aspect_ratio_policy", &["stretch", "not_larger", "not_smaller"]) {
                "not_larger" if !is_scaled => ratios.reduce(f64::min),
                "not_smaller" if !is_scaled => ratios.reduce(f64::max),
                _ => None,
            };
        n.differs_if(common_scale.is_some(), "it ignores the attribute `keep_aspect_ratio_policy` of {op}");
        for (index, (&axis, &amount)) in self.axes.iter().zip(&amounts).enumerate() {
            if !is_scaled && x.dim(axis as i64)? == Dim::Any {
                continue;
            }
            let sampling = &mut all[axis];
            let input = sampling.input as f64;
            (sampling.scale, sampling.output) = match common_scale {
                Some(scale) => (scale, (scale * input + 0.5) as i64),
                None if is_scaled => (amount, (input as f32 * amount as f32) as i64),
                None => (amount / input, amount as i64),
            };
            sampling.region = regions.as_ref().map_or([0.0, 1.0], |all| [all[index], all[count + index]]);
            ensure!(
                amount == 1.0 || x.dim(axis as i64)? != Dim::Any,
                "axis {axis} needs a size that is known at import"
            );
        }
        all.iter().try_for_each(Sampling::check)?;
        Ok(all)
    }
}

fn relay_has_it(x: Term, axes: &[Sampling]) -> bool {
    let Some((leading, spatial)) = axes.split_at_checked(2) else { return false };
    // In three dimensions, Relay reads a region backwards.
    (1..=if leading[0].coordinates == CROP { 2 } else { 3 }).contains(&spatial.len())
        && (x.dtype() != DType::Float64 || matches!(leading[0].kernel, Kernel::Nearest(_)))
        && leading.iter().all(|axis| axis.input == axis.output && axis.region == [0.0, 1.0])
        && spatial.iter().all(|axis| axis.agrees_with(&as_in_relay(axis, spatial.len())))
}

fn by_taps<'a>(n: &Node<'a>, x: Term<'a>, axes: &[Sampling]) -> Term<'a> {
    n.differs("its resizing does not sample where this {op} does, so the result is gathered instead");
    let mixes_integers =
        !x.dtype().is_float() && axes.iter().any(|axis| !matches!(axis.kernel, Kernel::Nearest(_)));
    let outside = n.float_or("extrapolation_value", 0.0);
    let changed = axes.iter().enumerate().filter(|(_, sampling)| !sampling.changes_nothing());
    let start = if mixes_integers { x.cast(DType::Float32) } else { x };
    let result = changed.fold(start, |x, (axis, sampling)| sampling.apply(x, axis, outside));
    let (least, most) = x.dtype().finite_range();
    if mixes_integers { result.clip(least, most).cast(x.dtype()) } else { result }
}

fn resize_attrs(n: &Node, settings: &Sampling) -> Attrs {
    let (method, rounding) = match settings.kernel {
        Kernel::Nearest(rounding) => ("nearest_neighbor", rounding),
        Kernel::Linear => ("linear", "round_prefer_floor"),
        Kernel::Cubic { .. } => ("cubic", "round_prefer_floor"),
    };
    attrs![
        method = method,
        coordinate_transformation_mode = as_in_relay(settings, 0).coordinates,
        rounding_method = rounding,
        cubic_alpha = n.float_or("cubic_coeff_a", -0.75),
        cubic_exclude = i64::from(settings.excludes_outside),
        extrapolation_value = n.float_or("extrapolation_value", 0.0)
    ]
}

/// Relay has this only for images, and it keeps their batch and channels.
fn at_run_time<'a>(n: &Node<'a>, x: Term<'a>, request: &Request<'a>) -> Output<'a> {
    let Request { settings, amounts, .. } = *request;
    ensure!(
        x.rank() == 4
            && request.axes.ends_with(&[2, 3])
            && !settings.antialias
            && n.choice("keep_aspect_ratio_policy", &["stretch"]) == "stretch",
        "sizes that only a run tells are supported only for the height and width of an image, without antialiasing"
    );
    let count = request.axes.len() as i64;
    let mut sizes = amounts.slice(0, count - 2, count);
    if amounts.dtype().is_float() {
        n.warn("its scales are known only at run time, so it samples by the ratio of the sizes, as TVM does");
        sizes = x.sizes(2..).cast(amounts.dtype()) * sizes;
    }
    let regions = match request.regions {
        Some(all) => all.take(n.vector(&[count - 2, count - 1, 2 * count - 2, 2 * count - 1]), 0),
        None => n.constant(Tensor::zeros(DType::Float32, &[4])),
    };
    Ok(x.call("dyn.image.resize2d", &[sizes.convert(DType::Int64), regions], resize_attrs(n, &settings)))
}

fn resize<'a>(n: &Node<'a>) -> Output<'a> {
    let (x, settings) = (n.input(0), settings(n, n.opset < 11));
    let given = |index| n.optional(index).filter(|values: &Term| !values.ty().shape.contains(&Dim::Known(0)));
    let amounts = if n.opset < 11 { given(1) } else { given(3).or_else(|| given(2)) };
    let axes = n.ints("axes").inspect(|_| n.differs("it ignores the axes of {op}"));
    let axes = axes.unwrap_or_else(|| (0..x.rank() as i64).collect());
    let request = Request {
        settings,
        axes: axes.into_iter().map(|axis| x.axis(axis)).collect::<Result<_>>()?,
        amounts: amounts.ok_or_else(|| error!("it needs scales or sizes"))?,
        regions: given(1).filter(|_| settings.coordinates == CROP),
    };
    if !request.is_known(x) {
        return at_run_time(n, x, &request);
    }
    let axes = request.samplings(n, x)?;
    if !relay_has_it(x, &axes) {
        return Ok(by_taps(n, x, &axes));
    }
    let sizes: Vec<_> = axes[2..].iter().map(|axis| axis.output).collect();
    let bounds = [0, 1].into_iter().flat_map(|end| axes[2..].iter().map(move |axis| axis.region[end]));
    let regions: Vec<_> =
        bounds.map(|bound| if settings.coordinates == CROP { bound } else { 0.0 }).collect();
    let op = for_rank(["image.resize1d", "image.resize2d", "image.resize3d"], sizes.len())?;
    Ok(x.set(op, resize_attrs(n, &settings).with("size", sizes).with("roi", regions)))
}

fn upsample<'a>(n: &Node<'a>) -> Output<'a> {
    let x = n.input(0);
    let first_form = || Some(vec![1.0, 1.0, n.float("height_scale")?, n.float("width_scale")?]);
    let stated = n.floats("scales").or_else(first_form);
    let scales = stated.map_or_else(
        || n.input(1),
        |all| n.constant(Tensor::from_floats(DType::Float32, &[all.len()], &all)),
    );
    let request = Request {
        settings: settings(n, true),
        axes: (0..x.rank()).collect(),
        amounts: scales,
        regions: None,
    };
    if !request.is_known(x) {
        return at_run_time(n, x, &request);
    }
    let axes = request.samplings(n, x)?;
    // Relay rounds the sizes that it computes, where ONNX rounds them down.
    let rounds_alike = |axis: &Sampling| axis.input as f64 * axis.scale - (axis.output as f64) < 0.5;
    let method = |linear| if request.settings.kernel == Kernel::Linear { linear } else { "nearest_neighbor" };
    Ok(match axes[..] {
        _ if !relay_has_it(x, &axes) || !axes.iter().all(rounds_alike) => by_taps(n, x, &axes),
        [_, _, h, w] => {
            x.set("nn.upsampling", attrs![scale_h = h.scale, scale_w = w.scale, method = method("bilinear")])
        }
        [_, _, d, h, w] => {
            let scales = attrs![scale_d = d.scale, scale_h = h.scale, scale_w = w.scale];
            x.set(
                "nn.upsampling3d",
                scales
                    .with("method", method("trilinear"))
                    .with("coordinate_transformation_mode", "asymmetric"),
            )
        }
        _ => by_taps(n, x, &axes),
    })
}

fn sample<'a>(n: &Node<'a>) -> Output<'a> {
    let [x, grid] = n.inputs();
    ensure!(matches!(x.rank(), 4 | 5), "Relay samples 2 or 3 spatial axes, but the data is {}", x.ty());
    let mode = n.choice("mode", &["bilinear", "nearest", "bicubic", "linear", "cubic"]);
    n.differs_if(x.rank() == 5, "it refuses a {op} of volumes");
    n.differs_if(
        matches!(mode, "linear" | "cubic"),
        "it does not know the modes of {op} by their names of opset 20",
    );
    let attrs = attrs![
        method = if matches!(mode, "linear" | "cubic") { format!("bi{mode}") } else { mode.into() },
        layout = if x.rank() == 4 { "NCHW" } else { "NCDHW" },
        padding_mode = n.choice("padding_mode", &["zeros", "border", "reflection"]),
        align_corners = n.flag("align_corners", false)
    ];
    Ok(x.call("image.grid_sample", &[grid.move_axis(grid.axis(-1)?, 1)], attrs))
}
