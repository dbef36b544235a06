//! Discrete Fourier transforms, computed from their definitions.

use std::f64::consts::TAU;

use super::relation::exceeds;
use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{Dim, Type};
use crate::ops::{AttrDef, EvalCall, OpDef, TypeCall};
use crate::tensor::{Tensor, Value};

pub const OPS: &[OpDef] = &[
    OpDef::new("dft", &["re_data", "im_data"], dft_type)
        .summary("The Fourier transform along the last axis, or its inverse, as real and imaginary parts.")
        .attrs("relay.attrs.DFTAttrs", &[AttrDef::flag("inverse", false).boxed()])
        .attrs_need_meta()
        .eval_value(dft),
    OpDef::new("stft", &["data", "window"], stft_type)
        .summary("The Fourier transform of windows that are `hop_length` apart; the last axis holds the real and imaginary part.")
        .attrs(
            "relay.attrs.StftAttrs",
            &[
                AttrDef::int("n_fft", -1),
                AttrDef::int("hop_length", -1),
                AttrDef::int("win_length", -1),
                AttrDef::flag("normalized", false),
                AttrDef::flag("onesided", true),
            ],
        )
        .attrs_need_meta()
        .eval(stft),
];

/// The real and imaginary part of the sum of `sample(n) * exp(2πi * cycles * n / length)`.
fn coefficient(length: usize, cycles: f64, sample: &dyn Fn(usize) -> (f64, f64)) -> [f64; 2] {
    (0..length).fold([0.0, 0.0], |[real, imaginary], n| {
        let ((sin, cos), (a, b)) = (libm::sincos(TAU * cycles * n as f64 / length as f64), sample(n));
        [real + a * cos - b * sin, imaginary + a * sin + b * cos]
    })
}

fn dft_type(call: &TypeCall) -> Result<Type> {
    let real = call.tensor(0)?;
    ensure!(real.rank() >= 1, "`re_data` must have an axis, but is {real}");
    call.expect(1, real.clone())?;
    Ok(Type::Tuple(vec![real.clone().into(); 2].into()))
}

fn dft(call: &EvalCall) -> Result<Value> {
    let (real, imaginary) = (call.tensor(0)?, call.tensor(1)?);
    let length = real.shape()[real.rank() - 1];
    let (direction, divisor) = if call.attrs.flag("inverse") { (1.0, length as f64) } else { (-1.0, 1.0) };
    let part = |part: usize| {
        Tensor::from_float_fn(real.dtype(), real.shape(), |position| {
            let (row, frequency) = (position - position % length, position % length);
            coefficient(length, direction * frequency as f64, &|n| {
                (real.float(row + n), imaginary.float(row + n))
            })[part]
                / divisor
        })
    };
    Ok(Value::Tuple([part(0)?.into(), part(1)?.into()].into()))
}

fn stft_type(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let [size, hop, width] = ["n_fft", "hop_length", "win_length"].map(|name| call.attrs.int(name));
    ensure!(
        hop > 0 && (1..=size).contains(&width),
        "`hop_length` must be positive, and `win_length` from 1 to `n_fft`"
    );
    let (batch, length) = match *data.shape {
        [length] => (None, length),
        [batch, length] => (Some(batch), length),
        _ => bail!("`data` must have rank 1 or 2, but is {data}"),
    };
    ensure!(!exceeds(size.into(), length), "`n_fft` is {size}, which is longer than the signals of {data}");
    let frequencies = if call.attrs.flag("onesided") { size / 2 + 1 } else { size };
    let shape = batch.into_iter().chain([frequencies.into(), (length - size) / hop + 1, Dim::Known(2)]);
    Ok(Type::tensor(data.dtype, shape.collect::<Vec<_>>()))
}

fn stft(call: &EvalCall) -> Result<Tensor> {
    let (data, window, shape) = (call.tensor(0)?, call.tensor(1)?, call.result_shape()?);
    let [size, hop, width] = ["n_fft", "hop_length", "win_length"].map(|name| call.attrs.int(name) as usize);
    ensure!(window.len() >= width, "`window` has {} elements, but `win_length` is {width}", window.len());
    let (frequencies, frames, length) =
        (shape[shape.len() - 3], shape[shape.len() - 2], data.shape()[data.rank() - 1]);
    let divisor = if call.attrs.flag("normalized") { libm::sqrt(size as f64) } else { 1.0 };
    call.float_result(|position| {
        let (row, frame) = (position / 2 / frames, position / 2 % frames);
        let start = row / frequencies * length + frame * hop;
        coefficient(width, -((row % frequencies) as f64), &|n| (window.float(n) * data.float(start + n), 0.0))
            [position % 2]
            / divisor
    })
}
