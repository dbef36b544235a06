//! Operators that pool regions of interest. A region is a row of its image's index, x1, y1, x2 and y2.

use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{Dim, Type};
use crate::ops::{AttrDef, AttrKind, EvalCall, Fusion, OpDef, TypeCall};
use crate::tensor::Tensor;

const POOLED_SIZE: AttrDef = AttrDef::required("pooled_size", AttrKind::Ints);
const SPATIAL_SCALE: AttrDef = AttrDef::required("spatial_scale", AttrKind::Float);
const LAYOUT: AttrDef = AttrDef::choice("layout", &["NCHW", "NHWC"]);

/// Samples along one side of a bin. Real regions need far fewer; a stray coordinate must not stall a run.
const MOST_SAMPLES: f32 = 1024.0;

pub const OPS: &[OpDef] = &[
    OpDef::new("vision.roi_align", &["data", "rois"], pooled_type)
        .summary("Divides each region into `pooled_size` bins, and gives the mean or the largest of bilinear samples in each.")
        .attrs(
            "relay.attrs.ROIAlignAttrs",
            &[POOLED_SIZE, SPATIAL_SCALE, AttrDef::int("sample_ratio", -1), LAYOUT, AttrDef::choice("mode", &["avg", "max"])],
        )
        .attrs_need_meta()
        .fusion(Fusion::OutElementwiseFusable)
        .eval(align),
    OpDef::new("vision.roi_pool", &["data", "rois"], pooled_type)
        .summary("Divides each region into `pooled_size` bins of whole pixels, and gives the largest in each.")
        .attrs("relay.attrs.ROIPoolAttrs", &[POOLED_SIZE, SPATIAL_SCALE, LAYOUT])
        .attrs_need_meta()
        .fusion(Fusion::OutElementwiseFusable)
        .eval(pool),
];

/// The axes of channels, height and width.
fn axes(layout: &str) -> [usize; 3] {
    if layout == "NCHW" { [1, 2, 3] } else { [3, 1, 2] }
}

fn pooled_type(call: &TypeCall) -> Result<Type> {
    let (data, regions) = (call.ranked(0, 4)?, call.ranked(1, 2)?);
    ensure!(regions.shape[1].may_equal(5), "`rois` needs rows of 5 numbers, but is {regions}");
    let [height @ (1..), width @ (1..)] = call.attrs.ints("pooled_size")[..] else {
        bail!("`pooled_size` needs two positive sizes, but is {}", call.attrs.get("pooled_size"))
    };
    let ([_, rows, columns], mut shape) = (axes(call.attrs.str("layout")), data.shape.to_vec());
    (shape[0], shape[rows], shape[columns]) = (regions.shape[0], Dim::Known(height), Dim::Known(width));
    Ok(Type::tensor(data.dtype, shape))
}

/// One element of the result, along the height or the width.
#[derive(Clone, Copy)]
struct Bin {
    /// The region's ends, in pixels.
    start: f32,
    end: f32,
    index: f32,
    count: f32,
    image_size: usize,
}

/// Reads the bin's channel of its image, at a row and a column.
type Plane<'p> = &'p dyn Fn(usize, usize) -> f32;

fn each_bin(call: &EvalCall, pool: &dyn Fn([Bin; 2], Plane) -> Result<f32>) -> Result<Tensor> {
    let (data, regions, shape) = (call.tensor(0)?, call.tensor(1)?, call.result_shape()?);
    let ([channels, rows, columns], scale) =
        (axes(call.attrs.str("layout")), call.attrs.float("spatial_scale") as f32);
    ensure!(!data.is_empty() || shape.contains(&0), "the images are empty");
    let stride = |shape: &[usize], axis: usize| shape[axis + 1..].iter().product::<usize>();
    let steps = [0, channels, rows, columns].map(|axis| stride(data.shape(), axis));
    let element = |position: usize| {
        let at = |axis| position / stride(&shape, axis) % shape[axis];
        let number = |column: usize| regions.float(5 * at(0) + column) as f32;
        let images = data.shape()[0];
        ensure!((0.0..images as f32).contains(&number(0)), "a region is in image {}, of {images}", number(0));
        let bin = |axis: usize, column| Bin {
            start: number(column) * scale,
            end: number(column + 2) * scale,
            index: at(axis) as f32,
            count: shape[axis] as f32,
            image_size: data.shape()[axis],
        };
        let plane = number(0) as usize * steps[0] + at(channels) * steps[1];
        pool([bin(rows, 2), bin(columns, 1)], &|y, x| data.float(plane + y * steps[2] + x * steps[3]) as f32)
    };
    let mut outcome = Ok(());
    let result = call.float_result(|position| match outcome {
        Ok(()) => element(position).map_err(|cause| outcome = Err(cause)).unwrap_or_default().into(),
        Err(_) => 0.0,
    });
    outcome.and(result)
}

impl Bin {
    /// For each sample, the pixels on its two sides with their weights. These are zero outside the image.
    fn samples(self, ratio: i64) -> Result<Vec<[(usize, f32); 2]>> {
        let (length, size) = ((self.end - self.start).max(1.0) / self.count, self.image_size as f32);
        let count = if ratio > 0 { ratio as f32 } else { length.ceil() };
        ensure!(
            count <= MOST_SAMPLES,
            "a bin would take {count} samples a side, and the most is {MOST_SAMPLES}"
        );
        let sample = |number: usize| {
            let at = self.start + self.index * length + (number as f32 + 0.5) * length / count;
            let (weight, at) = (f32::from((-1.0..=size).contains(&at)), at.clamp(0.0, size - 1.0));
            let [low, high] = [0, 1].map(|side| (at as usize + side).min(self.image_size - 1));
            [(low, weight * (1.0 - at.fract())), (high, weight * at.fract())]
        };
        Ok((0..count as usize).map(sample).collect())
    }

    fn pixels(self) -> std::ops::Range<usize> {
        const SLACK: f32 = 1e-5;
        let start = self.start.round();
        let length = (self.end.round() - start + 1.0).max(1.0) / self.count;
        let inside = |offset: f32| ((start + offset) as usize).min(self.image_size);
        inside((self.index * length + SLACK).floor())..inside(((self.index + 1.0) * length - SLACK).ceil())
    }
}

fn align(call: &EvalCall) -> Result<Tensor> {
    let (ratio, takes_max) = (call.attrs.int("sample_ratio"), call.attrs.str("mode") == "max");
    each_bin(call, &|[vertical, horizontal], plane| {
        let (rows, columns) = (vertical.samples(ratio)?, horizontal.samples(ratio)?);
        let mix = |row: &[(usize, f32); 2], column: &[(usize, f32); 2]| {
            let along = |y| column.iter().map(|&(x, weight)| plane(y, x) * weight).sum::<f32>();
            row.iter().map(|&(y, weight)| along(y) * weight).sum::<f32>()
        };
        let values = rows.iter().flat_map(|row| columns.iter().map(|column| mix(row, column)));
        let count = (rows.len() * columns.len()) as f32;
        Ok(if takes_max { values.fold(f32::MIN, f32::max) } else { values.sum::<f32>() / count })
    })
}

fn pool(call: &EvalCall) -> Result<Tensor> {
    each_bin(call, &|[vertical, horizontal], plane| {
        let values = vertical.pixels().flat_map(|y| horizontal.pixels().map(move |x| plane(y, x)));
        Ok(values.reduce(f32::max).unwrap_or(0.0))
    })
}
