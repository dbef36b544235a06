//! Sizes weights and scales so that each layer passes on about the magnitude that it gets.

use super::uses::{Uses, Visit};
use crate::ir::{Dim, ExprId, OpCall};
use crate::ops::Class;

/// The scale of an activation that has none: with it, 8 bits cover about -4 to 4.
pub const ACTIVATION_SCALE: f64 = 0.03;

/// The largest distance of a sampled 8-bit weight from its zero point.
pub const WEIGHT_STEPS: f64 = 127.0;

/// The root mean square of uniform values is their amplitude over this.
pub const UNIFORM_CREST: f64 = 1.732_050_807_568_877_2;

impl Uses<'_> {
    /// The root mean square that the layer's weights should have, in units of output per unit of input.
    pub(super) fn ideal_weight(&self, layer: &OpCall) -> f64 {
        (self.variance_gain(layer) / self.fan_in(layer).unwrap_or(1.0).max(1.0)).sqrt()
    }

    /// How many products make one output.
    fn fan_in(&self, layer: &OpCall) -> Option<f64> {
        if !layer.op.class.is_convolution() {
            return Some(self.typed.tensor_type(layer.args[0])?.shape.last()?.known()? as f64);
        }
        let layout = ["out_layout", "data_layout"]
            .map(|name| layer.attrs.str(name))
            .into_iter()
            .find(|l| !l.is_empty())?;
        let axes =
            layout.chars().filter(char::is_ascii_alphabetic).zip(&*self.typed.tensor_type(layer.id)?.shape);
        let channels: Vec<_> =
            axes.filter(|(axis, _)| axis.eq_ignore_ascii_case(&'c')).map(|(_, &size)| size).collect();
        let taps = Dim::product(&self.typed.tensor_type(layer.args[1])?.shape) / Dim::product(&channels);
        let strides = layer.attrs.ints("strides").into_iter().map(|stride| stride as f64);
        Some(
            taps.known()? as f64
                / if layer.op.class == Class::TransposedConvolution { strides.product() } else { 1.0 },
        )
    }

    /// A rectifier after the layer drops half of the signal; a residual sum adds to it.
    fn variance_gain(&self, layer: &OpCall) -> f64 {
        let clamps_at_zero_point = |call: &OpCall| {
            let least = self.typed.tensor_type(call.id).map(|result| result.dtype.finite_range().0);
            least.is_some() && self.mean(call.args[call.args.len() - 1]) == least
        };
        let gain = self.search(layer.id, &|call, _| match call.op.name {
            "nn.relu" | "nn.leaky_relu" | "nn.prelu" | "maximum" => Visit::Found(2.0),
            "clip" if call.attrs.float("a_min") >= 0.0 => Visit::Found(2.0),
            "qnn.requantize" | "qnn.quantize" if clamps_at_zero_point(call) => Visit::Found(2.0),
            "add" | "qnn.add" if !call.args[..2].iter().any(|&arg| self.is_parameter(arg)) => {
                Visit::Found(0.25)
            }
            _ if call.op.class.is_layer() => Visit::Found(1.0),
            _ => Visit::Follow,
        });
        gain.unwrap_or(1.0)
    }

    fn is_parameter(&self, id: ExprId) -> bool {
        let dequantized = self.typed.arena.call_of(self.source(id), "qnn.dequantize");
        self.is_given(dequantized.map_or(id, |call| call.args[0]))
    }

    /// The ideal size of `id`, if it ends up as a layer's weight, perhaps after fake quantization.
    pub(super) fn ideal_as_weight(&self, id: ExprId) -> Option<f64> {
        self.search(id, &|call, index| match (call.op.name, index) {
            (_, 1) if call.op.class.is_layer() => Visit::Found(self.ideal_weight(call)),
            ("qnn.quantize" | "qnn.dequantize" | "clip", 0) => Visit::Follow,
            _ => Visit::Stop,
        })
    }

    /// The factor by which an integer layer's sums are scaled back, if the text settles it.
    pub(super) fn rescale_after(&self, layer: &OpCall) -> Option<f64> {
        self.search(layer.id, &|call, _| match call.op.name {
            "qnn.requantize" | "qnn.dequantize" => {
                Visit::Found(self.mean(call.args[1]).map(|scale| scale / self.output_scale(call, layer)))
            }
            "right_shift" => Visit::Found(self.mean(call.args[1]).map(|shift| libm::exp2(-shift))),
            "fixed_point_multiply" => Visit::Found(Some(
                call.attrs.float("multiplier") * libm::exp2(call.attrs.float("shift") - 31.0),
            )),
            "add" | "subtract" | "nn.bias_add" | "nn.relu" | "clip" => Visit::Follow,
            _ => Visit::Stop,
        })?
    }

    /// The scale at which `rescaler` hands on the layer's result. After a dequantize, that of the layer's input.
    fn output_scale(&self, rescaler: &OpCall, layer: &OpCall) -> f64 {
        let scale = rescaler.args.get(3).or(layer.args.get(4));
        scale.and_then(|&scale| self.mean(scale)).unwrap_or(ACTIVATION_SCALE)
    }

    /// The input scale for a requantize or dequantize of an integer layer's sums.
    pub(super) fn scale_of_sums(&self, rescaler: &OpCall) -> Option<f64> {
        let producer = |call: &OpCall| {
            self.typed.arena.op_call(self.source(call.args[0])).filter(|c| !c.args.is_empty())
        };
        let layer = std::iter::successors(producer(rescaler), producer)
            .take(4)
            .find(|call| call.op.class.is_layer())?;
        Some(self.output_scale(rescaler, &layer) * self.ideal_weight(&layer) / self.spread(layer.args[1]))
    }

    /// The standard deviation of integer weights: that of the data, or else of a full-range sample.
    pub(super) fn spread(&self, weight: ExprId) -> f64 {
        let data = self.typed.arena.as_constant(self.source(weight)).filter(|data| data.dtype().is_int());
        let measured = data.zip(self.mean(weight)).map(|(data, mean)| {
            (data.floats().map(|value| (value - mean) * (value - mean)).sum::<f64>() / data.len() as f64)
                .sqrt()
        });
        measured.unwrap_or(WEIGHT_STEPS / UNIFORM_CREST).max(1.0)
    }
}
