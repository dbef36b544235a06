//! The operators of object detectors.

use crate::diagnostic::ensure;
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType::{Float32, Int64};

pub const OPS: &[Converter] = &[
    one("MaxRoiPool", |n| {
        let (size, scale) = (n.required("pooled_shape", Node::ints)?, n.float_or("spatial_scale", 1.0));
        Ok(n.call("vision.roi_pool", &n.inputs::<2>(), attrs![pooled_size = size, spatial_scale = scale]))
    }),
    one("RoiAlign", align),
    one("NonMaxSuppression", suppress),
];

struct Alignment {
    /// Height and width.
    bins: [i64; 2],
    /// Along each side of a bin. With 0, it is about one for each pixel.
    samples: i64,
    scale: f64,
    is_centred: bool,
    takes_max: bool,
}

fn align<'a>(n: &Node<'a>) -> Output<'a> {
    let [x, mut regions, images] = n.inputs();
    let coordinates = if n.opset < 16 { "output_half_pixel" } else { "half_pixel" };
    let how = Alignment {
        bins: ["output_height", "output_width"].map(|name| n.int(name).unwrap_or(1)),
        samples: n.int("sampling_ratio").unwrap_or(0),
        scale: n.float_or("spatial_scale", 1.0),
        is_centred: n
            .choice("coordinate_transformation_mode", &[coordinates, "half_pixel", "output_half_pixel"])
            == "half_pixel",
        takes_max: n.choice("mode", &["avg", "max"]) == "max",
    };
    n.differs_if(how.is_centred, "it does not move the regions of {op} by half a pixel");
    if how.samples > 0 && (how.is_centred || how.takes_max) {
        n.differs_if(
            how.takes_max,
            "its {op} takes the largest sample, where ONNX takes the largest weighted pixel",
        );
        return how.gather(x, regions, images);
    }
    if how.is_centred {
        n.warn("without a `sampling_ratio`, a region that is smaller than a pixel counts as a whole one, as in TVM");
        regions = regions - 0.5 / how.scale;
    }
    if how.takes_max {
        n.warn("without a `sampling_ratio`, it takes the largest sample, as TVM does, not the largest weighted pixel");
    }
    let numbered = n.concatenate(&[images.expand(1).cast(regions.dtype()), regions], 1);
    let attrs = attrs![pooled_size = how.bins, spatial_scale = how.scale, sample_ratio = how.samples];
    Ok(x.call("vision.roi_align", &[numbered], attrs.with("mode", if how.takes_max { "max" } else { "avg" })))
}

impl Alignment {
    /// The two pixels beside each sample along one axis, with their weights. Each is (regions, bins, samples).
    fn neighbours<'a>(&self, start: Term<'a>, end: Term<'a>, bins: i64, size: f64) -> [[Term<'a>; 2]; 2] {
        let count = bins.saturating_mul(self.samples);
        let length = if self.is_centred { end - start } else { (end - start).with("maximum", 1.0) };
        let shares = (start.terms.counting(start.dtype(), count) + 0.5) / count as f64;
        let at = start.expand(2) + length.expand(2) * shares.reshape(&[bins, self.samples]);
        let counts =
            at.with("greater_equal", -1.0).with("logical_and", at.with("less_equal", size)).cast(at.dtype());
        let at = at.clip(0.0, size - 1.0);
        let low = at.apply("floor");
        let high = (low + 1.0).with("minimum", size - 1.0);
        [[low.cast(Int64), (1.0 - (at - low)) * counts], [high.cast(Int64), (at - low) * counts]]
    }

    fn gather<'a>(&self, x: Term<'a>, regions: Term<'a>, images: Term<'a>) -> Output<'a> {
        let (height, width) = (x.known_size(2)?, x.known_size(3)?);
        ensure!(height > 0 && width > 0, "the images are empty");
        let [left, top, right, bottom] =
            (regions * self.scale - if self.is_centred { 0.5 } else { 0.0 }).split(1);
        let rows =
            self.neighbours(top, bottom, self.bins[0], height as f64).map(|pair| pair.map(|x| x.trailed(2)));
        let columns = self.neighbours(left, right, self.bins[1], width as f64);
        let columns = columns.map(|pair| pair.map(|x| x.expand(1).expand(1)));
        let pixels = x.transpose(&[0, 2, 3, 1]).reshape(&[-1, x.known_size(1)?]);
        let first_rows = images.convert(Int64).trailed(4) * height as f64;
        // Each is (regions, bins, samples, bins, samples, channels).
        let [a, b, c, d] = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(row, column)| {
            let ([row, row_weight], [column, column_weight]) = (rows[row], columns[column]);
            pixels.take((first_rows + row) * width as f64 + column, 0)
                * (row_weight * column_weight).trailed(1)
        });
        let (join, reduce) = if self.takes_max { ("maximum", "max") } else { ("add", "mean") };
        Ok(a.with(join, b)
            .with(join, c)
            .with(join, d)
            .reduce(reduce, &[2, 4], false)
            .transpose(&[0, 3, 1, 2]))
    }
}

/// Relay's operator drops a box whose overlap reaches the threshold, needs positive scores, and takes a limit of 0
/// for none.
fn suppress<'a>(n: &Node<'a>) -> Output<'a> {
    let [mut boxes, mut scores] = n.inputs();
    if n.flag("center_point_box", false) {
        let [x, y, width, height] = boxes.split(2);
        let [half_width, half_height] = [width / 2.0, height / 2.0];
        boxes = n.concatenate(&[y - half_height, x - half_width, y + half_height, x + half_width], 2);
    }
    let setting = |index| n.optional(index).filter(|value: &Term| value.is_single()).map(Term::scalar);
    let limit = setting(2).unwrap_or_else(|| n.index(0));
    let overlap = setting(3).unwrap_or_else(|| n.number(Float32, 0.0));
    n.differs("its {op} also drops a box whose overlap equals the threshold");
    let overlap = overlap + (overlap * f64::from(f32::EPSILON)).with("maximum", f64::from(f32::MIN_POSITIVE));
    let least_score = setting(4).filter(|least| least.number().is_some_and(|least| least >= 0.0));
    if least_score.is_none() {
        n.differs("its {op} mistakes scores that are not positive");
        let order = scores.set("argsort", attrs![is_ascend = false]).apply("argsort").cast(Float32);
        let merits = scores.sizes(2..).cast(Float32) - order;
        scores = setting(4).map_or(merits, |least| scores.with("greater", least).choose(merits, 0.0));
    }
    let operands = [scores, limit, overlap, least_score.unwrap_or_else(|| n.number(Float32, 0.0))];
    let found = boxes.call("vision.all_class_non_max_suppression", &operands, attrs![]);
    let is_limited = limit.with("greater", 0.0);
    let count = if is_limited.number() == Some(1.0) {
        found.field(1)
    } else {
        is_limited.choose(found.field(1), 0.0)
    };
    Ok(found.field(0).head(count))
}
