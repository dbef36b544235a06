//! Operators that cut, reverse or pad a tensor.

use crate::diagnostic::{Result, ensure, error};
use crate::frontend::tflite::call::{Builtin, Call};
use crate::ir::{ExprId, attrs};
use crate::limits::RANK;
use crate::tensor::DType;

pub const OPS: &[Builtin] = &[
    Builtin::new("SLICE", "strided_slice", slice),
    Builtin::new("STRIDED_SLICE", "strided_slice reshape", strided_slice),
    Builtin::new("REVERSE_V2", "reverse", reverse),
    Builtin::new("REVERSE_SEQUENCE", "reverse_sequence", |c| {
        let (args, [sequence, batch]) =
            (c.inputs()?, ["seq_dim", "batch_dim"].map(|name| c.options.int(name)));
        c.differs_if(c.quantization(0).is_some(), "refuses a quantized {}");
        c.b.call(c.gives, &args, attrs![seq_axis = sequence, batch_axis = batch])
    }),
    Builtin::new("PAD", "nn.pad", pad),
    Builtin::new("PADV2", "nn.pad", pad),
    Builtin::new("MIRROR_PAD", "nn.mirror_pad", |c| {
        c.apply(attrs![mode = c.options.get("mode").as_str().unwrap_or("REFLECT"), pad_width = pairs(c, 1)?])
    }),
];

/// A constant operand with two widths for each axis.
pub fn pairs(c: &Call, operand: usize) -> Result<Vec<[i64; 2]>> {
    let widths = c.ints(operand)?;
    let (pairs, rest) = widths.as_chunks();
    ensure!(rest.is_empty() && pairs.len() <= RANK, "operand {operand} must have two widths for each axis");
    Ok(pairs.to_vec())
}

fn slice(c: &mut Call) -> Result<ExprId> {
    let (shape, begins, sizes) = (c.shape(0)?, c.ints(1)?, c.ints(2)?);
    ensure!(
        begins.len() == shape.len() && sizes.len() == shape.len(),
        "it needs a start and a size for each axis"
    );
    let end = |axis: usize| {
        let end = if sizes[axis] == -1 { shape[axis] } else { begins[axis] + sizes[axis] };
        ensure!(
            0 <= begins[axis] && begins[axis] <= end && end <= shape[axis],
            "it reaches outside axis {axis}"
        );
        Ok(end)
    };
    let ends = (0..shape.len()).map(end).collect::<Result<Vec<_>>>()?;
    c.apply(attrs![begin = begins, end = ends])
}

/// What stands between two commas in NumPy's `x[…]`.
#[derive(Clone, Copy, PartialEq)]
enum Subscript {
    Range { begin: Option<i64>, end: Option<i64>, stride: i64 },
    Index(i64),
    NewAxis,
    Ellipsis,
}

/// With the ellipsis written out, which is at the end if the masks give none.
fn subscripts(c: &Call, rank: usize) -> Result<Vec<Subscript>> {
    let (begins, ends, strides) = (c.ints(1)?, c.ints(2)?, c.ints(3)?);
    let count = begins.len();
    ensure!(
        count <= RANK && ends.len() == count && strides.len() == count,
        "its bounds and strides differ in length"
    );
    let read = |at: usize| {
        let has = |mask| c.options.int(mask) >> at & 1 == 1;
        let end = ends[at] + if c.options.flag("offset") { begins[at] } else { 0 };
        match () {
            () if has("ellipsis_mask") => Subscript::Ellipsis,
            () if has("new_axis_mask") => Subscript::NewAxis,
            () if has("shrink_axis_mask") => Subscript::Index(if has("begin_mask") { 0 } else { begins[at] }),
            () => Subscript::Range {
                begin: (!has("begin_mask")).then_some(begins[at]),
                end: (!has("end_mask")).then_some(end),
                stride: strides[at],
            },
        }
    };
    let mut all: Vec<_> = (0..count).map(read).collect();
    let gap = all.iter().position(|&subscript| subscript == Subscript::Ellipsis).unwrap_or(count);
    all.retain(|&subscript| subscript != Subscript::Ellipsis);
    let named = all.iter().filter(|&&subscript| subscript != Subscript::NewAxis).count();
    let skipped =
        rank.checked_sub(named).ok_or_else(|| error!("it has {named} subscripts for {rank} axes"))?;
    all.splice(gap..gap, vec![Subscript::Range { begin: None, end: None, stride: 1 }; skipped]);
    Ok(all)
}

/// `[begin, end, stride]` as `strided_slice` takes them, which refuses a range that is less than empty.
fn bounds(begin: Option<i64>, end: Option<i64>, stride: i64, size: i64) -> [i64; 3] {
    let (first, last) = if stride < 0 { (size, -size - 1) } else { (0, size) };
    let (begin, end) = (begin.unwrap_or(first), end.unwrap_or(last));
    let from_start = |bound: i64| if bound < 0 { bound + size } else { bound };
    [begin, if (from_start(end) - from_start(begin)) * stride.signum() < 0 { begin } else { end }, stride]
}

fn strided_slice(c: &mut Call) -> Result<ExprId> {
    let shape = c.shape(0)?;
    let subscripts = subscripts(c, shape.len())?;
    c.differs_if(c.options.flag("offset"), "ignores that the ends of {} count from its starts");
    let mut axes = Vec::new();
    for (&subscript, &size) in
        subscripts.iter().filter(|&&subscript| subscript != Subscript::NewAxis).zip(&shape)
    {
        axes.push(match subscript {
            Subscript::Range { begin, end, stride } => {
                c.differs_if(
                    end.is_none() && stride < 0,
                    "leaves out the first element where {} goes backwards",
                );
                bounds(begin, end, stride, size)
            }
            Subscript::Index(index) if (-size..size).contains(&index) => {
                [index.rem_euclid(size), index.rem_euclid(size) + 1, 1]
            }
            _ => return Err(error!("an index is out of range for an axis of size {size}")),
        });
    }
    let [begins, ends, strides] =
        [0, 1, 2].map(|part| axes.iter().map(|axis| axis[part]).collect::<Vec<_>>());
    let sliced = c.apply(attrs![begin = begins, end = ends, strides = strides])?;

    let mut sizes = c.b.shape(sliced)?.into_iter();
    let size = |subscript: &Subscript| match subscript {
        Subscript::NewAxis => Some(1),
        _ => sizes.next().filter(|_| matches!(subscript, Subscript::Range { .. })),
    };
    match subscripts.iter().filter_map(size).collect::<Vec<_>>() {
        kept if kept.is_empty() => {
            c.b.call("squeeze", &[sliced], attrs![axis = (0..shape.len()).collect::<Vec<_>>()])
        }
        kept => c.b.call("reshape", &[sliced], attrs![allowzero = kept.contains(&0), newshape = kept]),
    }
}

fn reverse(c: &mut Call) -> Result<ExprId> {
    let (x, axes) = (c.input(0)?, c.ints(1)?);
    ensure!(axes.len() <= c.b.rank(x)?, "it names more axes than its operand has");
    c.differs_if(axes.len() != 1, "refuses {} of several axes");
    axes.into_iter().try_fold(x, |x, axis| c.b.call("reverse", &[x], attrs![axis = axis]))
}

fn pad(c: &mut Call) -> Result<ExprId> {
    let (x, widths) = (c.input(0)?, pairs(c, 1)?);
    // These dtypes are TVM's. `nn.pad` converts the value.
    let value = match c.quantization(0) {
        _ if c.has(2) => c.scalar(2)?,
        Some(quantization) => c.b.scalar(DType::Float32, quantization.zero_points[0] as f64)?,
        None => c.b.int_scalar(DType::Int32, 0)?,
    };
    c.b.call("nn.pad", &[x, value], attrs![pad_width = widths])
}
