//! The shapes of a convolution, whatever its rank and layouts.
//!
//! "Plain" means NCHW for data and results, and OIHW for weights (IOHW if the convolution is transposed).

use super::window::{Window, per_axis, plain_layout, positive};
use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{AttrValue, Attrs, Dim, TensorType};
use crate::ops::remap::remap_axis;
use crate::ops::{Class, Layout, OpDef};
use crate::tensor::{DType, Tensor, shape_text};

/// What the attributes and argument types say. Sizes may be `?`.
pub(super) struct ConvShapes {
    pub transposed: bool,
    pub groups: i64,
    pub windows: Vec<Window>,
    pub data_layout: Layout,
    kernel_layout: Layout,
    out_layout: Layout,
    pub plain_data: Layout,
    plain_kernel: Layout,
    /// Plain.
    pub data: Vec<Dim>,
    /// In `plain_kernel`, which may have a leading axis G. A depthwise weight may be (channels, multiplier, …).
    weight: Vec<Dim>,
    /// Plain.
    pub result: Vec<Dim>,
}

impl ConvShapes {
    /// Without a `weight`, the attributes `channels` and `kernel_size` must be given.
    pub fn new(
        op: &OpDef,
        data: &TensorType,
        weight: Option<&TensorType>,
        attrs: &Attrs,
    ) -> Result<ConvShapes> {
        let transposed = op.class == Class::TransposedConvolution;
        let groups = positive(attrs, "groups")?;
        let data_layout = Layout::parse(attrs.str("data_layout"))?;
        let kernel_layout = Layout::parse(attrs.str("kernel_layout"))?;
        let out_layout = match attrs.str("out_layout") {
            "" => data_layout.clone(),
            text => Layout::parse(text)?,
        };
        let group_axis = if kernel_layout.contains('G') { "G" } else { "" };
        let plain_kernel =
            plain_layout(&format!("{group_axis}{}", if transposed { "IO" } else { "OI" }), op)?;
        let plain_data = plain_layout("NC", op)?;
        let data =
            data_layout.convert_shape(&data.shape, &plain_data).map_err(|cause| cause.about("`data`"))?;
        let given = weight.map(|weight| kernel_layout.convert_shape(&weight.shape, &plain_kernel));
        let given = given.transpose().map_err(|cause| cause.about("`weight`"))?;
        let given = given.unwrap_or_else(|| vec![Dim::Any; plain_kernel.rank()]);

        let rank = op.spatial_rank;
        let (given_channels, given_kernel) = given.split_at(given.len() - rank);
        let kernel: Vec<Dim> = match attrs.get("kernel_size") {
            AttrValue::None => given_kernel.to_vec(),
            _ => per_axis(attrs, "kernel_size", rank, 1)?.into_iter().map(Dim::Known).collect(),
        };
        let channels = attrs.get("channels").as_int().map_or_else(
            || match (transposed, given_channels) {
                (true, [.., per_group]) | (false, [_, per_group, _]) => *per_group * groups,
                _ => given_channels[0],
            },
            Dim::Known,
        );
        for (kind, count) in [("input", data[1]), ("output", channels)] {
            let divides = count.known().is_none_or(|count| count >= 0 && count % groups == 0);
            ensure!(divides, "{count} {kind} channels do not divide into groups={groups}");
        }

        let is_depthwise = groups > 1 && data[1] == groups.into() && given[0] == groups.into();
        let (first, second) = if transposed || (is_depthwise && group_axis.is_empty()) {
            (data[1], channels)
        } else {
            (channels, data[1])
        };
        let mut weight = match group_axis {
            "" => vec![first, second / groups],
            _ => vec![groups.into(), first / groups, second / groups],
        };
        weight.extend(&kernel);

        let sizes: Vec<_> = kernel.iter().map(|size| size.known().unwrap_or(1)).collect();
        let windows = Window::all(attrs, &sizes, "dilation")?;
        let mut result = vec![data[0], channels];
        result.extend(output_sizes(&data[2..], &kernel, &windows, transposed.then_some(attrs))?);
        Ok(ConvShapes {
            transposed,
            groups,
            windows,
            data_layout,
            kernel_layout,
            out_layout,
            plain_data,
            plain_kernel,
            data,
            weight,
            result,
        })
    }

    pub fn weight_type(&self, dtype: DType) -> Result<TensorType> {
        Ok(TensorType::new(dtype, self.plain_kernel.convert_shape(&self.weight, &self.kernel_layout)?))
    }

    pub fn check_weight(&self, data: &TensorType, weight: &TensorType) -> Result<()> {
        let expected = self.weight_type(weight.dtype)?;
        ensure!(
            weight.may_equal(&expected),
            "the weight {} does not fit the data {}: {} input channels, {} output channels, groups={} and the \
             layout \"{}\" call for a weight {}",
            shape_text(&weight.shape),
            shape_text(&data.shape),
            self.data[1],
            self.result[1],
            self.groups,
            self.kernel_layout,
            shape_text(&expected.shape)
        );
        Ok(())
    }

    pub fn result_type(&self, dtype: DType) -> Result<TensorType> {
        Ok(TensorType::new(dtype, self.plain_data.convert_shape(&self.result, &self.out_layout)?))
    }
}

/// `transposed` holds the attributes of a transposed convolution.
fn output_sizes(
    input: &[Dim],
    kernel: &[Dim],
    windows: &[Window],
    transposed: Option<&Attrs>,
) -> Result<Vec<Dim>> {
    let extra = transposed.map(|attrs| per_axis(attrs, "output_padding", input.len(), 0)).transpose()?;
    let size = |(axis, window): (usize, &Window)| {
        let size = match &extra {
            _ if kernel[axis] == Dim::Any => Dim::Any,
            Some(extra) => {
                (input[axis] - 1) * window.stride + window.extent() - window.before - window.after
                    + extra[axis]
            }
            None => window.travel(input[axis]) / window.stride + 1,
        };
        if size.known().is_some_and(|size| size < 0) {
            bail!(
                "the kernel {} and its padding do not fit the image {}",
                shape_text(kernel),
                shape_text(input)
            );
        }
        Ok(size)
    };
    windows.iter().enumerate().map(size).collect()
}

/// A convolution whose sizes are all known and consistent.
pub struct ConvGeometry {
    pub batch: usize,
    pub in_channels: usize,
    pub out_channels: usize,
    pub groups: usize,
    /// The spatial sizes of the data.
    pub input: Vec<usize>,
    /// The spatial sizes of the result.
    pub output: Vec<usize>,
    shapes: ConvShapes,
}

impl ConvGeometry {
    /// For any `nn` or `qnn` convolution `op`.
    pub fn new(op: &OpDef, data: &TensorType, weight: &TensorType, attrs: &Attrs) -> Result<ConvGeometry> {
        let shapes = ConvShapes::new(op, data, Some(weight), attrs)?;
        shapes.check_weight(data, weight)?;
        let (input, output) = (concrete(&shapes.data)?, concrete(&shapes.result)?);
        Ok(ConvGeometry {
            batch: input[0],
            in_channels: input[1],
            out_channels: output[1],
            groups: shapes.groups as usize,
            input: input[2..].to_vec(),
            output: output[2..].to_vec(),
            shapes,
        })
    }

    pub fn is_transposed(&self) -> bool {
        self.shapes.transposed
    }

    pub fn windows(&self) -> &[Window] {
        &self.shapes.windows
    }

    pub fn data_layout(&self) -> &Layout {
        &self.shapes.data_layout
    }

    pub fn out_layout(&self) -> &Layout {
        &self.shapes.out_layout
    }

    pub fn plain_data(&self, data: &Tensor) -> Result<Tensor> {
        self.data_layout().convert(data, &self.shapes.plain_data)
    }

    /// The weight as (output channels, input channels of a group, taps…), for a transposed convolution too.
    pub fn filters(&self, weight: &Tensor) -> Result<Tensor> {
        let mut weight = self.shapes.kernel_layout.convert(weight, &self.shapes.plain_kernel)?;
        // Drops what only filled up a block.
        for (axis, size) in concrete(&self.shapes.weight)?.into_iter().enumerate() {
            if weight.shape()[axis] != size {
                weight = remap_axis(&weight, axis, size, None, &Some)?;
            }
        }
        let taps: Vec<_> = self.windows().iter().map(|window| window.size as usize).collect();
        let (inputs, outputs) = (self.in_channels / self.groups, self.out_channels / self.groups);
        if self.is_transposed() {
            let by_group = weight.reshape(&[self.groups, inputs, outputs, taps.iter().product()])?;
            weight = by_group.transpose(&[0, 2, 1, 3])?;
        }
        weight.reshape(&[&[self.out_channels, inputs], &taps[..]].concat())
    }

    /// A result whose elements are in plain order, in the shape and layout that the call gives.
    pub fn finish(&self, plain: &Tensor) -> Result<Tensor> {
        self.shapes.plain_data.convert(&plain.reshape(&concrete(&self.shapes.result)?)?, self.out_layout())
    }
}

fn concrete(shape: &[Dim]) -> Result<Vec<usize>> {
    TensorType::new(DType::Int8, shape).concrete_shape()
}
