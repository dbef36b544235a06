//! The boxes of a single-shot detector (SSD), as left, top, right and bottom.

use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{Attrs, Type};
use crate::ops::{AttrDef, EvalCall, OpDef, TypeCall};
use crate::tensor::{DType, Tensor, Value};

pub const OPS: &[OpDef] = &[
    OpDef::new("vision.multibox_prior", &["data"], priors_type)
        .summary("Anchor boxes around each pixel: one for each size, and one for each ratio after the first.")
        .attrs(
            "relay.attrs.MultiBoxPriorAttrs",
            &[
                AttrDef::floats("sizes", &[1.0]),
                AttrDef::floats("ratios", &[1.0]),
                AttrDef::floats("steps", &[-1.0, -1.0]),
                AttrDef::floats("offsets", &[0.5, 0.5]),
                AttrDef::flag("clip", false),
            ],
        )
        .eval(priors),
    OpDef::new("vision.multibox_transform_loc", &["cls_prob", "loc_pred", "anchor"], decoded_type)
        .summary("A row of class, score and box for each anchor that finds something, and the number of such rows.")
        .attrs(
            "relay.attrs.MultiBoxTransformLocAttrs",
            &[
                AttrDef::flag("clip", true),
                AttrDef::float("threshold", 0.01),
                AttrDef::floats("variances", &[0.1, 0.1, 0.2, 0.2]).always_printed(),
                AttrDef::flag("keep_background", false),
            ],
        )
        .eval_value(decode),
];

/// A class, a score and four sides.
const ROW: usize = 6;

fn numbers(attrs: &Attrs, name: &str) -> Vec<f32> {
    let items = attrs.get(name).as_list().unwrap_or_default();
    items.iter().map(|item| item.as_float().unwrap_or_default() as f32).collect()
}

/// A side of the box with this centre and half size, each as `[x, y]`.
fn side(attrs: &Attrs, index: usize, centre: [f32; 2], half: [f32; 2]) -> f64 {
    let side = centre[index % 2] + if index < 2 { -half[index % 2] } else { half[index % 2] };
    (if attrs.flag("clip") { side.clamp(0.0, 1.0) } else { side }).into()
}

fn priors_type(call: &TypeCall) -> Result<Type> {
    let data = call.ranked(0, 4)?;
    let [sizes, ratios, steps, offsets] =
        ["sizes", "ratios", "steps", "offsets"].map(|name| numbers(call.attrs, name).len());
    ensure!(sizes > 0 && ratios > 0, "`sizes` and `ratios` cannot be empty");
    ensure!(steps == 2 && offsets == 2, "`steps` and `offsets` must each have two numbers");
    let count = data.shape[2] * data.shape[3] * (sizes + ratios - 1) as i64;
    Ok(Type::tensor(data.dtype, [1.into(), count, 4.into()]))
}

fn priors(call: &EvalCall) -> Result<Tensor> {
    let (shape, attrs) = (call.tensor(0)?.shape(), call.attrs);
    let [sizes, ratios, steps, offsets] =
        ["sizes", "ratios", "steps", "offsets"].map(|name| numbers(attrs, name));
    let half = |size: f32, ratio: f32| {
        [size * shape[2] as f32 / shape[3] as f32 * ratio.sqrt() / 2.0, size / ratio.sqrt() / 2.0]
    };
    let squares = sizes.iter().map(|&size| half(size, 1.0));
    let halves: Vec<_> = squares.chain(ratios[1..].iter().map(|&ratio| half(sizes[0], ratio))).collect();
    let centre = |axis: usize, place: usize| {
        (place as f32 + offsets[axis])
            * if steps[axis] > 0.0 { steps[axis] } else { 1.0 / shape[2 + axis] as f32 }
    };
    call.float_result(|index| {
        let (pixel, kind) = (index / 4 / halves.len(), index / 4 % halves.len());
        side(attrs, index % 4, [centre(1, pixel % shape[3]), centre(0, pixel / shape[3])], halves[kind])
    })
}

fn decoded_type(call: &TypeCall) -> Result<Type> {
    let (scores, offsets, anchors) = (call.ranked(0, 3)?, call.ranked(1, 2)?, call.ranked(2, 3)?);
    let (batch, count) = (scores.shape[0], anchors.shape[1]);
    ensure!(
        scores.shape[2].may_equal(count)
            && offsets.shape[0].may_equal(batch)
            && offsets.shape[1].may_equal(count * 4)
            && anchors.shape[2].may_equal(4)
            && anchors.shape[0] != 0.into(),
        "{scores}, {offsets} and {anchors} must have a score for each class and four numbers for each anchor"
    );
    let rows = Type::tensor(scores.dtype, [batch, count, (ROW as i64).into()]);
    Ok(Type::Tuple([rows, Type::tensor(DType::Int32, [batch])].into()))
}

/// The rows past the last one found, which TVM leaves unwritten, are -1.
fn decode(call: &EvalCall) -> Result<Value> {
    let (scores, offsets, anchors, attrs) = (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?, call.attrs);
    let [batches, classes, count] = [0, 1, 2].map(|axis| scores.shape()[axis]);
    let variances @ [_, _, _, _] = &numbers(attrs, "variances")[..] else {
        bail!("`variances` must have four numbers")
    };
    // Class 0 is the background.
    let first = usize::from(!attrs.flag("keep_background"));
    let row = |batch: usize, anchor: usize| {
        let scored =
            (first..classes).map(|class| (class, scores.float((batch * classes + class) * count + anchor)));
        let (class, score) = scored.fold((0, -1.0), |best, next| if next.1 > best.1 { next } else { best });
        let class =
            if (score as f32) < attrs.float("threshold") as f32 { 0 } else { class }.checked_sub(first)?;
        let corner = |index: usize| anchors.float(4 * anchor + index) as f32;
        let offset =
            |index: usize| offsets.float(4 * (batch * count + anchor) + index) as f32 * variances[index];
        let size = |axis: usize| corner(axis + 2) - corner(axis);
        let centre = [0, 1].map(|axis| offset(axis) * size(axis) + (corner(axis) + corner(axis + 2)) / 2.0);
        let half = [0, 1].map(|axis| libm::expf(offset(axis + 2)) * size(axis) / 2.0);
        let [left, top, right, bottom] = [0, 1, 2, 3].map(|index| side(attrs, index, centre, half));
        Some([class as f64, score, left, top, right, bottom])
    };
    let found: Vec<Vec<_>> =
        (0..batches).map(|batch| (0..count).filter_map(|anchor| row(batch, anchor)).collect()).collect();
    let element = |index: usize| {
        found[index / ROW / count].get(index / ROW % count).map_or(-1.0, |row| row[index % ROW])
    };
    let rows = Tensor::from_float_fn(scores.dtype(), &[batches, count, ROW], element)?;
    let counts = Tensor::from_int_fn(DType::Int32, &[batches], |batch| found[batch].len() as i128)?;
    Ok(Value::Tuple([rows.into(), counts.into()].into()))
}
