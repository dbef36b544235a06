//! Choosing among the boxes of an object detector.

use crate::diagnostic::{Result, ensure};
use crate::frontend::emit::Emitter;
use crate::frontend::tflite::call::{Builtin, Call};
use crate::frontend::tflite::file::custom_options;
use crate::ir::{Attrs, ExprId, attrs};
use crate::tensor::DType::{Float32, Int32};

/// The one custom operator that is converted.
pub const POST_PROCESS: &str = "TFLite_Detection_PostProcess";

pub const OPS: &[Builtin] = &[
    Builtin::new(
        POST_PROCESS,
        "vision.multibox_transform_loc vision.non_max_suppression vision.regular_non_max_suppression",
        post_process,
    )
    .in_floats(),
    Builtin::new("NON_MAX_SUPPRESSION_V4", "vision.non_max_suppression", suppress).absent_from_tvm(),
    Builtin::new("NON_MAX_SUPPRESSION_V5", "vision.non_max_suppression", suppress),
];

const REQUIRED: [&str; 8] = [
    "max_detections",
    "num_classes",
    "nms_score_threshold",
    "nms_iou_threshold",
    "x_scale",
    "y_scale",
    "w_scale",
    "h_scale",
];
const OPTIONAL: [&str; 3] = ["max_classes_per_detection", "detections_per_class", "use_regular_nms"];

fn fields<const N: usize>(b: &mut Emitter, tuple: ExprId) -> [ExprId; N] {
    std::array::from_fn(|index| b.field(tuple, index))
}

/// TFLite has y before x in each pair of coordinates, and TVM x before y.
fn swap_pairs(b: &mut Emitter, boxes: ExprId) -> Result<ExprId> {
    let [first, second, third, fourth] = b.sections(boxes, 2)?;
    b.concatenate(&[second, first, fourth, third], 2)
}

/// From rows of (y, x, height, width) to one batch of (left, top, right, bottom).
fn corners(b: &mut Emitter, anchors: ExprId) -> Result<ExprId> {
    let [y, x, height, width] = b.sections(anchors, 1)?;
    let side =
        |(centre, size, part)| b.with("multiply", size, part).and_then(|half| b.binary("add", centre, half));
    let sides: Result<Vec<_>> = [(x, width, -0.5), (y, height, -0.5), (x, width, 0.5), (y, height, 0.5)]
        .into_iter()
        .map(side)
        .collect();
    let sides = b.concatenate(&sides?, 1)?;
    b.call("expand_dims", &[sides], attrs![axis = 0])
}

/// Gives the boxes, their classes, their scores and their number.
fn post_process(c: &mut Call) -> Result<ExprId> {
    let options = custom_options(c.node.custom.unwrap_or_default(), &[&REQUIRED[..], &OPTIONAL].concat())?;
    let lacking: Vec<_> = REQUIRED.into_iter().filter(|name| options.find(name).is_none()).collect();
    ensure!(lacking.is_empty(), "it lacks the options {}", lacking.join(", "));
    let (is_regular, most) = (options.flag("use_regular_nms"), options.int("max_detections"));
    ensure!(
        is_regular || options.int("max_classes_per_detection") <= 1,
        "several classes for one box are not supported"
    );

    let (offsets, mut scores, anchors) = (c.input(0)?, c.input(1)?, c.input(2)?);
    let [batch, count, columns] = c.sizes(scores, "scores")?;
    ensure!((1..=count).contains(&most), "`max_detections` must be from 1 to its {count} anchors");
    if !is_regular && columns == options.int("num_classes") {
        c.differs("takes the first class of {} for the background, which this model lacks");
        let zero = c.b.like(scores, 0.0)?;
        scores = c.b.call("nn.pad", &[scores, zero], attrs![pad_width = [[0, 0], [0, 0], [1, 0]]])?;
    }
    // Further numbers after the four of a box are key points.
    let offsets = c.b.slice(offsets, 2, 0, 4, 1).and_then(|offsets| swap_pairs(c.b, offsets))?;
    let args = [
        c.b.permute(scores, &[0, 2, 1])?,
        c.b.reshape(offsets, &[batch, 4 * count])?,
        corners(c.b, anchors)?,
    ];
    let attrs = attrs![
        clip = false,
        threshold = if is_regular { 0.0 } else { options.float("nms_score_threshold") },
        variances = ["x_scale", "y_scale", "w_scale", "h_scale"].map(|name| options.float(name).recip()),
        keep_background = is_regular
    ];
    let decoded = c.b.call("vision.multibox_transform_loc", &args, attrs)?;
    let [rows, valid] = fields(c.b, decoded);
    let mut results = match is_regular {
        true => best_of_each_class(c.b, rows, scores, &options)?,
        false => best_of_all(c.b, rows, valid, &options)?,
    };
    c.differs("gives the number of detections of {} as int32, where the model asks for float32");
    results[3] = c.b.cast(results[3], Float32)?;
    Ok(c.b.tuple(&results))
}

/// `rows` hold a class, a score and a box.
fn best_of_each_class(b: &mut Emitter, rows: ExprId, scores: ExprId, options: &Attrs) -> Result<[ExprId; 4]> {
    const PER_CLASS: i64 = 100;
    let parts = b.call("split", &[rows], attrs![indices_or_sections = [2], axis = 2])?;
    let boxes = b.field(parts, 1);
    let attrs = attrs![
        max_detections_per_class = options.get("detections_per_class").as_int().unwrap_or(PER_CLASS),
        max_detections = options.int("max_detections"),
        num_classes = options.int("num_classes"),
        iou_threshold = options.float("nms_iou_threshold"),
        score_threshold = options.float("nms_score_threshold")
    ];
    let args = [swap_pairs(b, boxes)?, scores];
    b.call("vision.regular_non_max_suppression", &args, attrs).map(|results| fields(b, results))
}

fn best_of_all(b: &mut Emitter, rows: ExprId, valid: ExprId, options: &Attrs) -> Result<[ExprId; 4]> {
    let (shape, most) = (b.shape(rows)?, options.int("max_detections"));
    let args = [
        rows,
        valid,
        valid,
        b.int_scalar(Int32, most)?,
        b.scalar(Float32, options.float("nms_iou_threshold"))?,
    ];
    let attrs = attrs![force_suppress = true, top_k = shape[1], return_indices = false];
    let args = [b.call("vision.non_max_suppression", &args, attrs)?, b.scalar(Float32, 0.0)?];
    let [count, kept] = b.op("vision.get_valid_counts", &args).map(|results| fields(b, results))?;
    let best = b.call("strided_slice", &[kept], attrs![begin = [0, 0, 0], end = [shape[0], most, 6]])?;
    let [class, score, left, top, right, bottom] = b.sections(best, 2)?;
    let boxes = b.concatenate(&[top, left, bottom, right], 2)?;
    Ok([boxes, b.reshape(class, &[shape[0], most])?, b.reshape(score, &[shape[0], most])?, count])
}

/// Gives the indices of the chosen boxes, in V5 their scores, and their number. Zeros fill up both lists.
fn suppress(c: &mut Call) -> Result<ExprId> {
    let gives_scores = c.has(5);
    ensure!(!gives_scores || c.float(5)? == 0.0, "soft suppression is not supported");
    c.differs_if(
        gives_scores,
        "fills up the results of {} with -1 instead of 0, and gives their number as a vector",
    );
    let (boxes, scores, most, overlap, mut least) =
        (c.input(0)?, c.input(1)?, c.int(2)?, c.float(3)?, c.float(4)?);
    let ([count], b) = (c.sizes(scores, "scores")?, &mut *c.b);
    let mut keys = scores;
    if least < 0.0 {
        // Relay suppresses only among positive scores. Ranks are positive, and in the same order.
        let order = b.call("argsort", &[scores], attrs![is_ascend = false, dtype = Int32])?;
        let ranks = b.call("argsort", &[order], attrs![dtype = Float32])?;
        let args = [
            b.with("greater", scores, least)?,
            b.before("subtract", count as f64, ranks)?,
            b.like(ranks, 0.0)?,
        ];
        (keys, least) = (b.op("where", &args)?, 0.0);
    }
    let column = b.call("expand_dims", &[keys], attrs![axis = -1])?;
    let rows = b.concatenate(&[column, boxes], 1)?;
    let args = [b.call("expand_dims", &[rows], attrs![axis = 0])?, b.scalar(Float32, least)?];
    let columns = attrs![id_index = -1, score_index = 0];
    let [valid, rows, indices] =
        b.call("vision.get_valid_counts", &args, columns.clone()).map(|all| fields(b, all))?;
    let args = [rows, valid, indices, b.int_scalar(Int32, most)?, b.scalar(Float32, overlap)?];
    let attrs = columns.with("force_suppress", true).with("coord_start", 1);
    let [chosen, number] = b.call("vision.non_max_suppression", &args, attrs).map(|all| fields(b, all))?;

    let args = [b.call("squeeze", &[chosen], attrs![axis = [0]])?, b.int_scalar(Int32, -1)?];
    let chosen = match most > count {
        true => b.call("nn.pad", &args, attrs![pad_width = [[0, most - count]]])?,
        false => b.slice(args[0], 0, 0, most, 1)?,
    };
    let (indices, number) = (b.with("maximum", chosen, 0.0)?, b.op("squeeze", &[number])?);
    if !gives_scores {
        return Ok(b.tuple(&[indices, number]));
    }
    let args = [
        b.with("greater_equal", chosen, 0.0)?,
        b.call("take", &[scores, indices], attrs![axis = 0])?,
        b.like(scores, 0.0)?,
    ];
    b.op("where", &args).map(|scores| b.tuple(&[indices, scores, number]))
}
