//! Random numbers from a key, by the Threefry generator. Each operator gives the next key too.

use std::f64::consts::TAU;

use super::relation::dims;
use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{Dim, TensorType, Type};
use crate::ops::{AttrDef, AttrKind, EvalCall, OpDef, TypeCall};
use crate::tensor::DType::{self, Float32, Float64, Int32, UInt64};
use crate::tensor::{Tensor, Value, element_count};

const OUT_SHAPE: AttrDef = AttrDef::required("out_shape", AttrKind::Ints);
const DRAW_ATTRS: &[AttrDef] = &[OUT_SHAPE, AttrDef::dtype("out_dtype", "")];

pub const OPS: &[OpDef] = &[
    OpDef::new("random.threefry_generate", &["key"], |call| with_key(call, shaped(call, UInt64)))
        .summary("The next key, and random bits in `out_shape`.")
        .attrs("relay.attrs.ThreefryGenerateAttrs", &[OUT_SHAPE])
        .eval_value(|call| {
            draw(call, 1, &|bits, shape| Tensor::build(UInt64, shape, |out| out.copy_from_slice(bits)))
        }),
    OpDef::new("random.threefry_split", &["key"], |call| with_key(call, key_type()))
        .summary("Two keys that give independent numbers.")
        .eval_value(|call| pair(Key::of(call)?.split().map(Key::tensor))),
    OpDef::new("random.uniform", &["key", "low", "high"], real_type)
        .summary("The next key, and numbers that are evenly spread from `low` to below `high`.")
        .attrs("relay.attrs.UniformAttrs", DRAW_ATTRS)
        .eval_value(uniform),
    OpDef::new("random.normal", &["key", "mean", "scale"], real_type)
        .summary("The next key, and normally distributed numbers.")
        .attrs("relay.attrs.NormalAttrs", DRAW_ATTRS)
        .eval_value(normal),
    OpDef::new("random.multinomial", &["key", "probs"], multinomial_type)
        .summary(
            "The next key, and `num_samples` indices into the last axis, drawn in proportion to `probs`.",
        )
        .attrs("relay.attrs.MultinomialAttrs", &[AttrDef::int("num_samples", 1).boxed()])
        .eval_value(multinomial),
];

fn key_type() -> TensorType {
    TensorType::new(UInt64, [Dim::Known(10)])
}

fn shaped(call: &TypeCall, dtype: DType) -> TensorType {
    TensorType::new(dtype, dims(&call.attrs.ints("out_shape")))
}

fn with_key(call: &TypeCall, drawn: TensorType) -> Result<Type> {
    call.expect(0, key_type())?;
    ensure!(drawn.shape.iter().all(|size| size.known().is_none_or(|size| size >= 0)), "cannot draw {drawn}");
    Ok(Type::Tuple([key_type().into(), drawn.into()].into()))
}

fn real_type(call: &TypeCall) -> Result<Type> {
    let dtype = call.attrs.dtype("out_dtype").unwrap_or(Float32);
    ensure!(matches!(dtype, Float32 | Float64), "`out_dtype` must be float32 or float64, but is {dtype}");
    (1..3).try_for_each(|index| call.expect(index, TensorType::scalar(dtype)))?;
    with_key(call, shaped(call, dtype))
}

fn multinomial_type(call: &TypeCall) -> Result<Type> {
    let mut shape = call.tensor(1)?.shape.to_vec();
    let Some(last) = shape.last_mut() else { bail!("`probs` cannot be a scalar") };
    *last = call.attrs.int("num_samples").into();
    with_key(call, TensorType::new(Int32, shape))
}

/// TVM's ten words.
#[derive(Clone, Copy)]
struct Key {
    secret: [u64; 4],
    /// The turns that splits have taken, from the highest bit down.
    path: u128,
    counter: [u64; 2],
    /// The bit of `path` that the next split decides; none once all are used.
    next_turn: u128,
}

const FIRST_TURN: u128 = 1 << 127;

/// TVM's `threefry_key`.
pub fn random_key(seed: u64) -> Result<Tensor> {
    Key { secret: [seed, 0, 0, 0], path: 0, counter: [0; 2], next_turn: FIRST_TURN }.tensor()
}

impl Key {
    fn of(call: &EvalCall) -> Result<Key> {
        let words: &[u64] = call.tensor(0)?.as_slice();
        let wide = |at: usize| u128::from(words[at]) << 64 | u128::from(words[at + 1]);
        let secret = std::array::from_fn(|index| words[index]);
        Ok(Key { secret, path: wide(4), counter: [words[6], words[7]], next_turn: wide(8) })
    }

    fn tensor(self) -> Result<Tensor> {
        let words = [&self.secret[..], &halves(self.path), &self.counter, &halves(self.next_turn)].concat();
        Tensor::build(UInt64, &[10], |out| out.copy_from_slice(&words))
    }

    /// Twenty rounds of the Threefish cipher on the path and the counter. As in TVM, `offset` is added to each of
    /// their words, and the secret is not added again at the end.
    fn block(self, offset: u64) -> [u64; 4] {
        const PARITY: u64 = 0x1bd1_1bda_a9fc_1a22;
        const ROTATIONS: [[u32; 2]; 8] =
            [[14, 16], [52, 57], [23, 40], [5, 37], [25, 33], [46, 12], [58, 22], [32, 32]];
        let [a, b, c, d] = self.secret;
        let (schedule, [high, low]) = ([a, b, c, d, PARITY ^ a ^ b ^ c ^ d], halves(self.path));
        let mut words = [high, low, self.counter[0], self.counter[1]].map(|word| word.wrapping_add(offset));
        for round in 0..20 {
            if round % 4 == 0 {
                words = std::array::from_fn(|at| words[at].wrapping_add(schedule[(round / 4 + at) % 5]));
                words[3] = words[3].wrapping_add(round as u64 / 4);
            }
            let [(a, b), (c, d)] = [0, 1].map(|pair| {
                let (added, rotation) = (words[2 * pair + 1], ROTATIONS[round % 8][pair]);
                let sum = words[2 * pair].wrapping_add(added);
                // TVM computes the sum again after it has stored it, and so adds twice.
                (sum, sum.wrapping_add(added) ^ added.rotate_left(rotation))
            });
            words = [a, d, c, b];
        }
        words
    }

    /// A key whose path is used up gets a new secret, and starts again. TVM uses only the first word of the path.
    fn split(self) -> [Key; 2] {
        let renewed = Key { secret: self.block(0), path: 0, counter: [0; 2], next_turn: FIRST_TURN };
        let key = if self.next_turn >> 64 == 0 { renewed } else { self };
        [0, key.next_turn].map(|turn| Key { path: key.path | turn, next_turn: key.next_turn >> 1, ..key })
    }

    fn generate(mut self, out: &mut [u64]) -> Key {
        let (whole, count) = (out.len() as u64 / 4 * 4, out.len() as u64);
        if self.counter[1] >= u64::MAX - count {
            self = Key { counter: [0; 2], ..self.split()[1] };
        }
        let (blocks, rest) = out.as_chunks_mut::<4>();
        blocks.iter_mut().zip(0..).for_each(|(block, offset)| *block = self.block(offset));
        self.counter[1] += whole;
        rest.copy_from_slice(&self.block(0)[..rest.len()]);
        Key { counter: [0, self.counter[1].wrapping_add(if rest.is_empty() { 0 } else { 4 })], ..self }
    }
}

fn halves(wide: u128) -> [u64; 2] {
    [(wide >> 64) as u64, wide as u64]
}

fn pair([first, second]: [Result<Tensor>; 2]) -> Result<Value> {
    Ok(Value::Tuple([first?.into(), second?.into()].into()))
}

type FromBits<'f> = &'f dyn Fn(&[u64], &[usize]) -> Result<Tensor>;

/// The next key, and what `make` makes of `per_element` random words for each element of its shape.
fn draw(call: &EvalCall, per_element: usize, make: FromBits) -> Result<Value> {
    let Some(drawn) = call.result.parts().last().and_then(Type::as_tensor) else {
        bail!("it gives no tensor")
    };
    let (shape, mut key) = (drawn.concrete_shape()?, Key::of(call)?);
    let bits =
        Tensor::build(UInt64, &[per_element, element_count(&shape, 1)?], |out| key = key.generate(out))?;
    pair([key.tensor(), make(bits.as_slice(), &shape)])
}

/// From 0 to below 1, with as many bits as the dtype's fraction has.
fn fraction(bits: u64, dtype: DType) -> f64 {
    if dtype == Float64 {
        (bits >> 12) as f64 / (1u64 << 52) as f64
    } else {
        f64::from(bits as u32 >> 9) / f64::from(1 << 23)
    }
}

fn uniform(call: &EvalCall) -> Result<Value> {
    let (low, high, dtype) = (call.tensor(1)?.float(0), call.tensor(2)?.float(0), call.tensor(1)?.dtype());
    draw(call, 1, &|bits, shape| {
        Tensor::from_float_fn(dtype, shape, |at| {
            dtype.round(fraction(bits[at], dtype) * dtype.round(high - low)) + low
        })
    })
}

/// By the method of Box and Muller.
fn normal(call: &EvalCall) -> Result<Value> {
    let (mean, scale, dtype) = (call.tensor(1)?.float(0), call.tensor(2)?.float(0), call.tensor(1)?.dtype());
    draw(call, 2, &|bits, shape| {
        Tensor::from_float_fn(dtype, shape, |at| {
            let [radial, angular] = [at, bits.len() / 2 + at].map(|at| fraction(bits[at], dtype));
            libm::sqrt(-2.0 * libm::log(1.0 - radial)) * libm::sin(TAU * angular) * scale + mean
        })
    })
}

fn multinomial(call: &EvalCall) -> Result<Value> {
    let weights = call.tensor(1)?;
    let classes = weights.shape()[weights.rank() - 1];
    draw(call, 1, &|bits, shape| {
        Tensor::from_int_fn(Int32, shape, |at| {
            let first = at / shape[shape.len() - 1] * classes;
            let row = (first..first + classes).map(|class| (weights.float(class) as f32).max(0.0));
            let (total, drawn, mut reached) =
                (row.clone().sum::<f32>(), fraction(bits[at], Float32) as f32, 0.0);
            let passes = |weight: f32| {
                reached += weight / total;
                reached > drawn
            };
            row.map(passes).position(|passed| passed).unwrap_or(0) as i128
        })
    })
}
