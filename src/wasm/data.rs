//! Tensors, samples, and the user's choice of inputs and weights.

use std::collections::BTreeMap;

use js_sys::{Array, ArrayBuffer, Function, Reflect, Symbol, Uint8Array};
use serde::{Deserialize, Serialize};
use tsify::Tsify;
use wasm_bindgen::prelude::*;

use super::convert::Literal;
use crate::diagnostic::{Result, ensure, error};
use crate::samples::{self, Data as Source};
use crate::tensor::{self, DType, element_count, shape_text};

#[derive(Serialize, Deserialize, Tsify)]
#[serde(expecting = "a tensor: { dtype, shape, data }")]
pub struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    #[tsify(type = r#"import("../api.js").TypedArray"#)]
    data: Literal,
}

/// The typed arrays that can hold a dtype. The first is the one that results have.
fn array_classes(dtype: DType) -> &'static [&'static str] {
    match dtype {
        DType::Bool | DType::UInt8 => &["Uint8Array", "Uint8ClampedArray"],
        DType::Int8 => &["Int8Array"],
        DType::Int16 => &["Int16Array"],
        DType::Int32 => &["Int32Array"],
        DType::Int64 => &["BigInt64Array"],
        DType::UInt16 => &["Uint16Array"],
        DType::UInt32 => &["Uint32Array"],
        DType::UInt64 => &["BigUint64Array"],
        DType::Float16 => &["Uint16Array", "Float16Array"],
        DType::Float32 => &["Float32Array"],
        DType::Float64 => &["Float64Array"],
    }
}

impl Tensor {
    /// Copies the elements out of wasm memory.
    pub fn new(tensor: &tensor::Tensor) -> Result<Tensor> {
        let buffer = Uint8Array::from(tensor.bytes()).buffer();
        let data = Reflect::get(&js_sys::global(), &array_classes(tensor.dtype())[0].into())
            .and_then(|class| Reflect::construct(class.unchecked_ref::<Function>(), &Array::of1(&buffer)))
            .map_err(|_| error!("cannot make a typed array of {}", tensor.dtype()))?;
        Ok(Tensor {
            dtype: tensor.dtype().name().into(),
            shape: tensor.shape().to_vec(),
            data: Literal(data),
        })
    }

    pub fn list(tensors: &[tensor::Tensor]) -> Result<Vec<Tensor>> {
        tensors.iter().map(Tensor::new).collect()
    }

    /// Copies the elements into wasm memory, once.
    pub fn read(&self) -> Result<tensor::Tensor> {
        let (dtype, data) = (DType::parse(&self.dtype)?, &self.data.0);
        let classes = array_classes(dtype);
        ensure!(ArrayBuffer::is_view(data), "{dtype} data must be a typed array: {}", classes[0]);
        // The tag, unlike `instanceof`, also knows an array from another realm.
        let class = Reflect::get(data, &Symbol::to_string_tag())
            .ok()
            .and_then(|tag| tag.as_string())
            .unwrap_or_default();
        ensure!(
            classes.contains(&class.as_str()),
            "the class of {dtype} data must be {}, not {class}",
            classes[0]
        );

        // Every typed array has these properties.
        let view: &Uint8Array = data.unchecked_ref();
        let (count, length) = (element_count(&self.shape, dtype.size())?, view.length());
        ensure!(
            length as usize == count,
            "the shape {} has {count} elements, but the data has {length}",
            shape_text(&self.shape)
        );
        tensor::Tensor::build::<u8>(dtype, &self.shape, |out| {
            if count > 0 {
                Uint8Array::new_with_byte_offset_and_length(
                    &view.buffer(),
                    view.byte_offset(),
                    view.byte_length(),
                )
                .copy_to(out);
            }
            if dtype == DType::Bool {
                out.iter_mut().for_each(|flag| *flag = u8::from(*flag != 0));
            }
        })
    }
}

#[derive(Serialize, Deserialize, Tsify)]
pub struct NamedTensor {
    pub name: String,
    pub tensor: Tensor,
}

impl NamedTensor {
    pub fn new(name: &str, tensor: &tensor::Tensor) -> Result<NamedTensor> {
        Ok(NamedTensor { name: name.into(), tensor: Tensor::new(tensor)? })
    }
}

/// Uniform values from `low` to `high`. Every `?` axis has the size `anySize`.
#[derive(Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    seed: u32,
    low: f64,
    high: f64,
    any_size: u32,
}

impl From<&samples::Sample> for Sample {
    fn from(&samples::Sample { seed, low, high, any_size }: &samples::Sample) -> Sample {
        Sample { seed, low, high, any_size }
    }
}

#[derive(Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Data {
    Sample(Sample),
    Tensor(Tensor),
}

/// By name.
#[derive(Default, Serialize, Deserialize, Tsify)]
#[tsify(hashmap_as_object)]
#[serde(transparent)]
pub struct Sources(BTreeMap<String, Data>);

impl Sources {
    fn new(sources: &BTreeMap<String, Source>) -> Result<Sources> {
        let mut converted = Sources::default();
        for (name, source) in sources {
            let data = match source {
                Source::Sample(sample) => Data::Sample(sample.into()),
                Source::Given(tensor) => Data::Tensor(Tensor::new(tensor)?),
            };
            converted.0.insert(name.clone(), data);
        }
        Ok(converted)
    }

    pub fn read(self) -> Result<BTreeMap<String, Source>> {
        let mut sources = BTreeMap::new();
        for (name, data) in self.0 {
            let source = match data {
                Data::Sample(Sample { seed, low, high, any_size }) => {
                    samples::Sample { seed, low, high, any_size }.into()
                }
                Data::Tensor(tensor) => {
                    Source::Given(tensor.read().map_err(|cause| cause.about(format_args!("`{name}`")))?)
                }
            };
            sources.insert(name, source);
        }
        Ok(sources)
    }
}

#[derive(Serialize, Deserialize, Tsify)]
pub struct Setup {
    /// Which of several programs in the source, from 0.
    #[serde(default)]
    program: usize,
    /// An input that is left out is a sample that suits its use.
    #[serde(default)]
    inputs: Sources,
    /// By the name of a stand-in, or of a parameter, which then becomes a constant.
    #[serde(default)]
    weights: Sources,
}

impl Setup {
    pub fn new(setup: &crate::frontend::Setup) -> Result<Setup> {
        Ok(Setup {
            program: setup.program,
            inputs: Sources::new(&setup.inputs)?,
            weights: Sources::new(&setup.weights)?,
        })
    }

    pub fn read(self) -> Result<crate::frontend::Setup> {
        Ok(crate::frontend::Setup {
            program: self.program,
            inputs: self.inputs.read()?,
            weights: self.weights.read()?,
            ..Default::default()
        })
    }
}
