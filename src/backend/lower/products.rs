//! Convolutions and matrix products, plain and quantized. A matrix product is a convolution with one tap.

use std::rc::Rc;

use super::{Call, Lowering, View, order_in, permuted, plain_order};
use crate::backend::graph::{Kind, NodeId, Range};
use crate::backend::layers::{Conv, Filters, Slide, Sliding};
use crate::backend::memory::{Grid, Storage, strides};
use crate::ops::Layout;
use crate::ops::nn::{ConvGeometry, Window};
use crate::tensor::{DType, Tensor, element_count};

/// What the two kinds of product differ in.
struct Product {
    data: NodeId,
    slides: [Slide; 2],
    /// What lies outside the data, if not its zero point.
    outside: Option<i32>,
    groups: usize,
    filters: Filters,
    sets: usize,
    /// With channels last.
    shape: Vec<usize>,
}

impl Lowering<'_> {
    pub(super) fn product(&mut self, call: &Call) -> Option<View> {
        match call.op.name {
            "nn.conv1d" | "nn.conv1d_transpose" => self.convolution(call, "NWC", "OIW"),
            "nn.conv2d" | "qnn.conv2d" | "nn.conv2d_transpose" | "qnn.conv2d_transpose" => {
                self.convolution(call, "NHWC", "OIHW")
            }
            "nn.dense" | "nn.matmul" | "nn.batch_matmul" | "qnn.dense" | "qnn.batch_matmul" => {
                self.matmul(call)
            }
            _ => None,
        }
    }

    fn convolution(&mut self, call: &Call, data_axes: &str, filter_axes: &str) -> Option<View> {
        let geometry =
            ConvGeometry::new(call.op, self.ty(call.args[0])?, self.ty(call.args[1])?, call.attrs).ok()?;
        let (order, out_order) =
            (order_in(geometry.data_layout(), data_axes)?, order_in(geometry.out_layout(), data_axes)?);
        let (data, slides, outside) = if geometry.is_transposed() {
            self.spread_apart(call, &geometry, &order)?
        } else {
            let mut slides = Slide::along(geometry.windows(), &geometry.output)?;
            let padded = self.absorb_padding(call.args[0], &order, &mut slides);
            let data = self.arranged(padded.map_or(call.args[0], |(data, _)| data), &order)?;
            (data, slides, padded.map(|(_, element)| element))
        };
        let (groups, shape) = (geometry.groups, permuted(&call.shape, &out_order));
        let filters = match order_in(&Layout::parse(call.attrs.str("kernel_layout")).ok()?, filter_axes) {
            Some(axes) if !geometry.is_transposed() => Filters::Permuted(axes),
            _ => Filters::Other(Box::new(geometry)),
        };
        let node = self.contract(call, Product { data, slides, outside, groups, filters, sets: 1, shape })?;
        Some(View { node, order: out_order })
    }

    /// A transposed convolution is a plain one, with mirrored filters, over data that has zeros between its pixels.
    fn spread_apart(
        &mut self,
        call: &Call,
        geometry: &ConvGeometry,
        order: &[usize],
    ) -> Option<(NodeId, [Slide; 2], Option<i32>)> {
        let (zero, weight_zeros) = self.zero_points(call, geometry.out_channels)?;
        // Its groups take turns at a short list of zero points.
        [1, geometry.out_channels].contains(&weight_zeros.len()).then_some(())?;
        let plain =
            |window: &Window| Window { stride: 1, before: window.extent() - 1 - window.before, ..*window };
        let slides =
            Slide::along(&geometry.windows().iter().map(plain).collect::<Vec<_>>(), &geometry.output)?;
        let data = self.arranged(call.args[0], order)?;
        let (mut shape, mut gaps) = (self.build.shape(data).to_vec(), vec![1; order.len()]);
        for (axis, window) in (1..).zip(geometry.windows()).filter(|&(axis, _)| geometry.input[axis - 1] > 1)
        {
            gaps[axis] = window.stride as usize;
            shape[axis] = (shape[axis] - 1).checked_mul(gaps[axis])?.checked_add(1)?;
        }
        element_count(&shape, size_of::<f32>()).ok()?;
        let steps: Vec<_> = strides(&shape).iter().zip(gaps).map(|(step, gap)| step * gap).collect();
        Some((self.build.assemble(&shape, &steps, &[(data, 0)], Some(zero)), slides, None))
    }

    /// If the data is padded along its spatial axes, and the windows have no padding of their own, moves it to
    /// them. Returns the data before the padding, and the element that it was padded with.
    pub(super) fn absorb_padding(
        &self,
        data: usize,
        order: &[usize],
        slides: &mut [Slide; 2],
    ) -> Option<(usize, i32)> {
        let (args, attrs) = self.flat.call_of(data, "nn.pad")?;
        let (padding, shape) = (self.padding(args, attrs)?, self.shape(data)?);
        let [batch, spatial @ .., channels] = order else { return None };
        let slides = &mut slides[2 - spatial.len()..];
        let fits = slides.iter().zip(spatial).all(|(slide, &axis)| slide.border(shape[axis]) == [0, 0]);
        (fits && padding.widths[*batch] == [0, 0] && padding.widths[*channels] == [0, 0]).then_some(())?;
        slides.iter_mut().zip(spatial).for_each(|(slide, &axis)| slide.before = padding.widths[axis][0]);
        Some((padding.data, padding.element))
    }

    fn matmul(&mut self, call: &Call) -> Option<View> {
        let (left, right, rank) = (self.shape(call.args[0])?, self.shape(call.args[1])?, call.shape.len());
        let swapped = |rank: usize, swap: bool| {
            let mut order: Vec<_> = (0..rank).collect();
            order[rank - if swap { 2 } else { 1 }..].reverse();
            order
        };
        let order = swapped(left.len(), call.attrs.optional("transpose_a").as_int() == Some(1));
        let filter_order = swapped(right.len(), call.attrs.optional("transpose_b").as_int() == Some(0));
        // Inference lets depths that differ pass, as TVM does. The reference has the message for them.
        (left[*order.last()?] == right[*filter_order.last()?]).then_some(())?;
        let filters = Filters::Permuted(filter_order.into());
        let sets = if right.len() == 3 { right[0] } else { 1 };
        let mut data = self.arranged(call.args[0], &order)?;
        if sets > 1 && left[0] == 1 {
            let mut shape = permuted(&left, &order);
            let steps = [&[0], &strides(&shape)[1..]].concat();
            shape[0] = sets;
            data = self.build.gather(data, &shape, &steps, 0, &shape);
        }
        let (slides, shape) = (Slide::pointwise(&call.shape), call.shape.clone());
        let node =
            self.contract(call, Product { data, slides, outside: None, groups: 1, filters, sets, shape })?;
        Some(View { node, order: plain_order(rank) })
    }

    fn contract(&mut self, call: &Call, product: Product) -> Option<NodeId> {
        let Product { data, slides, outside, groups, filters, sets, shape } = product;
        let (weight, channels) = (call.args[1], *shape.last()?);
        self.shape(weight)?;
        let kinds = [self.dtype(call.args[0])?, self.dtype(weight)?, call.dtype];
        (kinds == [DType::Float32; 3] || kinds.iter().all(|dtype| dtype.is_int())).then_some(())?;

        let (data_zero, weight_zeros) = self.zero_points(call, channels)?;
        let sliding = Sliding { slides, outside: outside.unwrap_or(data_zero) };
        let (data_range, weight_range) = match self.build.int_range(data) {
            Some(range) => (range.with(sliding.outside.into()), self.centred_range(weight, &weight_zeros)?),
            None => (Range(0, 0), Range(0, 0)),
        };
        let conv = Conv {
            sliding,
            groups,
            channels,
            sets,
            filters,
            data_zero,
            data_range,
            weight_zeros,
            weight_range,
        };
        let weight = self.value(weight);
        let node = self.add_conv(conv, data, weight, &shape)?;
        Some(self.build.wrap(node, call.dtype))
    }

    fn add_conv(&mut self, conv: Conv, data: NodeId, weight: NodeId, shape: &[usize]) -> Option<NodeId> {
        let centred = conv.data_range.shifted(-i64::from(conv.data_zero));
        (conv.data_range.is_within(Range::I16) && centred.is_within(Range::I16)).then_some(())?;
        let float = self.build.nodes[data].is_float();
        let mut grid = Grid::new(&self.build.shape(data), if float { Storage::F32 } else { Storage::I16 });
        grid.border = conv.border(&grid);
        grid.bytes().ok()?;
        let bound =
            (centred.magnitude() * conv.weight_range.magnitude()).saturating_mul(conv.depth(&grid) as i64);
        let data = self.build.for_layer(data, grid.storage, grid.has_border());
        Some(self.build.lanes(
            Kind::Conv(Rc::new(conv)),
            &[data, weight],
            shape,
            (!float).then_some(Range(-bound, bound)),
        ))
    }

    /// The sum over the channels of floats or small integers, as a product with a filter of ones.
    pub(super) fn sum_channels(&mut self, data: NodeId) -> Option<NodeId> {
        let (data_range, mut shape) = (self.build.int_range(data), self.build.shape(data).to_vec());
        let dtype = if data_range.is_some() { DType::Int8 } else { DType::Float32 };
        let depth = std::mem::replace(shape.last_mut()?, 1);
        let ones = Tensor::from_int_fn(dtype, &[depth], |_| 1).ok()?;
        let ones = self.build.value(Kind::Constant(ones.into()), &[], &[]);
        let conv = Conv {
            sliding: Sliding { slides: Slide::pointwise(&shape), outside: 0 },
            groups: 1,
            channels: 1,
            sets: 1,
            filters: Filters::Permuted(plain_order(1)),
            data_zero: 0,
            data_range: data_range.unwrap_or(Range(0, 0)),
            weight_zeros: vec![0],
            weight_range: Range(1, 1),
        };
        self.add_conv(conv, data, ones, &shape)
    }

    /// The data's, and the weights': each of those serves an equal run of output channels.
    fn zero_points(&self, call: &Call, channels: usize) -> Option<(i32, Vec<i16>)> {
        let &[_, _, data, weight, ..] = call.args else { return Some((0, vec![0])) };
        let weight = self.constant(weight).filter(|zeros| channels.is_multiple_of(zeros.len()))?;
        let weight: Option<_> = weight.ints().map(|zero| zero.try_into().ok()).collect();
        Some((self.constant(data)?.int(0).try_into().ok()?, weight?))
    }

    /// The range of the weights less their zero points, if it fits in `i16`.
    fn centred_range(&self, weight: usize, zeros: &[i16]) -> Option<Range> {
        let range = match self.constant(weight) {
            Some(constant) if constant.dtype().size() > 1 => Range::spanning(constant.ints()),
            _ => self.range(weight)?,
        };
        range.is_within(Range::I16).then_some(())?;
        let centred = range.plus(Range::spanning(zeros.iter().map(|&zero| zero.into())).negated());
        centred.is_within(Range::I16).then_some(centred)
    }
}
