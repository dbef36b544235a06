//! `prim::Constant`: numbers, strings, lists, and tensors as ATen prints them.

use crate::diagnostic::{Result, error};
use crate::frontend::emit::tensor_type;
use crate::frontend::torch::call::Call;
use crate::frontend::torch::declared::{Declared, dtype_named};
use crate::frontend::torch::value::Value;
use crate::ir::TensorType;
use crate::tensor::{DType, Tensor};

/// How many significant digits of a number in a tensor PyTorch prints.
const PRINTED_DIGITS: u32 = 6;

pub fn constant(c: &mut Call) -> Result<Value> {
    let (text, ty) = (c.node.attribute, c.declared());
    if text.is_empty() || ty.text.starts_with("None") || ty.text == "Function" {
        return Ok(Value::None);
    }
    if ty.is_tensor() {
        return tensor_constant(c, text, &ty);
    }
    if let Some(text) = text.strip_prefix('"') {
        return Ok(Value::Str(text.trim_end_matches('"').into()));
    }
    let Some(item_type) = ty.text.trim_end_matches('?').strip_suffix("[]") else {
        return scalar(text, ty.text);
    };
    // An empty list is `annotate(List[int], [])`.
    let items = text.rsplit('[').next().unwrap_or_default().trim_end_matches([']', ')']);
    items
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(|item| scalar(item, item_type))
        .collect()
}

fn scalar(text: &str, ty: &str) -> Result<Value> {
    let value = match (ty.trim_end_matches('?'), text.parse::<i64>()) {
        ("bool" | "Bool", _) => Some(Value::Bool(!matches!(text, "0" | "False"))),
        ("float" | "Double", _) | (_, Err(_)) => text.parse().ok().map(Value::Float),
        (_, Ok(value)) => Some(Value::Int(value)),
    };
    value.ok_or_else(|| error!("`{text}` is not a number"))
}

/// `{2.5}`, ` 1  2 [ CPULongType{2} ]`, or `<Tensor>` for one too large to print.
fn tensor_constant(c: &mut Call, text: &str, ty: &Declared) -> Result<Value> {
    let path = c.node.outputs[0].name;
    let given = c.state.given(path);
    match given.filter(|tensor| tensor.rank() == 0).map(|number| (number.dtype(), number)) {
        Some((DType::Int64, number)) => return Ok(Value::Int(number.int(0) as i64)),
        Some((DType::Float64, number)) => return Ok(Value::Float(number.float(0))),
        _ if given.is_some() || text.starts_with('<') => return c.state.parameter(path, ty.tensor_type()),
        _ => {}
    }
    if let Some(number) = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) {
        return single(c, number.trim(), ty);
    }
    let ty = ty.tensor_type().or_else(|| printed_type(text));
    let ty = ty.ok_or_else(|| error!("the constant has no dtype and sizes"))?;
    let elements = printed_elements(text).ok_or_else(|| error!("cannot read the constant's elements"))?;
    // Fractions get four decimals. Whole numbers, even of an integer dtype, are printed as floats.
    let may_be_rounded =
        |value: &f64| value.fract() != 0.0 || value.abs() >= 10u32.pow(PRINTED_DIGITS).into();
    if elements.iter().filter(|value| value.is_finite()).any(may_be_rounded) {
        c.state.rounded.push(path);
    }
    Ok(c.constant(Tensor::from_floats(ty.dtype, &ty.concrete_shape()?, &elements)?).into())
}

/// A tensor of one element. Tracing makes a 0-d `Long` or `Double` of each Python number.
fn single(c: &mut Call, text: &str, ty: &Declared) -> Result<Value> {
    let is_float = ty.dtype.is_some_and(DType::is_float);
    let number = scalar(text, if is_float { "float" } else { "" })?;
    let digits = text.split('e').next().unwrap_or_default().trim_start_matches(['-', '0', '.']);
    if matches!(number, Value::Float(_))
        && digits.matches(|c: char| c.is_ascii_digit()).count() == PRINTED_DIGITS as usize
    {
        c.state.rounded.push(c.node.outputs[0].name);
    }
    let shape = ty.shape.clone().unwrap_or_default();
    match ty.dtype {
        None => Ok(number),
        Some(DType::Int64 | DType::Float64) if shape.is_empty() => Ok(number),
        Some(dtype) => {
            let shape = tensor_type(dtype, &shape).concrete_shape()?;
            Ok(c.constant(Tensor::from_floats(dtype, &shape, number.as_float().as_slice())?).into())
        }
    }
}

/// From the `[ CPUFloatType{2,3} ]` after the elements, which is all that a reloaded graph says.
fn printed_type(text: &str) -> Option<TensorType> {
    let (name, sizes) = text.split_once('[')?.1.split_once("Type{")?;
    let name = name.trim().trim_start_matches("CPU").trim_start_matches("CUDA");
    let sizes =
        sizes.split_once('}')?.0.split(',').map(|size| size.trim().parse::<u32>().ok().map(i64::from));
    Some(tensor_type(dtype_named(name).ok()??, &sizes.collect::<Option<Vec<_>>>()?))
}

/// The numbers of ATen's tensor print, which has headings for matrices and columns, and may have a factor.
fn printed_elements(text: &str) -> Option<Vec<f64>> {
    let (mut elements, mut factor) = (Vec::new(), 1.0);
    let mut words = text.split('[').next()?.split_whitespace();
    while let Some(word) = words.next() {
        match word {
            "*" => factor = elements.pop()? / factor,
            "Columns" => _ = words.nth(2),
            _ if word == "=" || word.starts_with('(') => {}
            _ => elements.push(factor * word.parse::<f64>().ok()?),
        }
    }
    Some(elements)
}
