//! Rebuilds one axis of a tensor from its slices: the step behind padding, cropping and dilation.

use crate::diagnostic::Result;
use crate::tensor::Tensor;

/// A tensor with `size` slices along `axis`, of which slice `i` is `data`'s slice `source(i)`. Where that is
/// `None` or out of range, the slice holds `fill`, a scalar of `data`'s dtype, or else zeros.
pub fn remap_axis(
    data: &Tensor,
    axis: usize,
    size: usize,
    fill: Option<&Tensor>,
    source: &dyn Fn(usize) -> Option<usize>,
) -> Result<Tensor> {
    let mut shape = data.shape().to_vec();
    let old_size = std::mem::replace(&mut shape[axis], size);
    let width = data.dtype().size();
    let slice_bytes = shape[axis + 1..].iter().product::<usize>() * width;
    Tensor::build::<u8>(data.dtype(), &shape, |out| {
        for (index, slice) in out.chunks_exact_mut(slice_bytes.max(1)).enumerate() {
            if let Some(from) = source(index % size).filter(|&from| from < old_size) {
                let start = (index / size * old_size + from) * slice_bytes;
                slice.copy_from_slice(&data.bytes()[start..start + slice_bytes]);
            } else if let Some(fill) = fill {
                slice.chunks_exact_mut(width).for_each(|element| element.copy_from_slice(fill.bytes()));
            }
        }
    })
}
