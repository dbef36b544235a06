//! Constants, lists, attributes of modules, and questions about a tensor that its type answers.

use super::Table;
use crate::diagnostic::{Result, bail, ensure, error};
use crate::frontend::torch::call::{Call, Converter};
use crate::frontend::torch::declared::Declared;
use crate::frontend::torch::value::Value;
use crate::limits::NESTING;
use crate::tensor::{DType, Tensor};

pub const PRIM: Table = &[
    ("Constant", Converter::Value(constant)),
    ("GetAttr", Converter::Value(attribute)),
    ("ListConstruct TupleConstruct", Converter::Value(construct)),
    ("ListUnpack TupleUnpack NumToTensor unchecked_cast data", Converter::Value(|c| Ok(c.arg(0)))),
    ("ImplicitTensorToNum TensorToNum", Converter::Value(to_number)),
    ("TupleIndex", Converter::Value(item)),
    ("device layout None", Converter::Value(|_| Ok(Value::None))),
    ("ConstantChunk", Converter::Value(super::view::constant_chunk)),
];

pub const OPS: Table = &[
    ("Int IntImplicit Float FloatImplicit Bool ScalarImplicit item", Converter::Value(to_number)),
    ("__getitem__", Converter::Value(item)),
    ("size numel dim len", Converter::Value(size)),
];

fn constant(c: &mut Call) -> Result<Value> {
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
    if text.starts_with('<') || c.importer.given(path).is_some() {
        return c.importer.parameter(path, ty.tensor_type());
    }
    let single = text.strip_prefix('{').and_then(|text| text.strip_suffix('}'));
    let is_python_number = ty.shape.as_ref().is_none_or(Vec::is_empty)
        && matches!(ty.dtype, None | Some(DType::Int64 | DType::Float64));
    if let Some(number) = single.filter(|_| is_python_number) {
        return scalar(number.trim(), if ty.dtype == Some(DType::Float64) { "float" } else { "" });
    }
    let ty = ty.tensor_type().ok_or_else(|| error!("the constant has no dtype and sizes"))?;
    let elements = printed_elements(single.unwrap_or(text))
        .ok_or_else(|| error!("cannot read the constant's elements"))?;
    if single.is_none() && ty.dtype.is_float() && elements.iter().any(|value| value.fract() != 0.0) {
        c.warn(format!(
            "PyTorch prints %{path} with few digits; a parameter named `{path}` would replace it"
        ));
    }
    Ok(c.constant(Tensor::from_floats(ty.dtype, &ty.concrete_shape()?, &elements)?).into())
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

fn attribute(c: &mut Call) -> Result<Value> {
    let Value::Object(owner) = c.arg(0) else { bail!("its argument is not a module") };
    let name = c.node.attribute.trim_matches('"');
    let path = if owner.is_empty() { name.into() } else { format!("{owner}.{name}") };
    let ty = c.declared();
    match (ty.text, c.importer.given(&path)) {
        _ if ty.is_tensor() => c.importer.parameter(&path, ty.tensor_type()),
        ("NoneType" | "None", _) => Ok(Value::None),
        ("bool", None) if name == "training" => Ok(Value::Bool(false)),
        ("int" | "bool", Some(value)) if value.len() == 1 => Ok(Value::Int(value.int(0) as i64)),
        ("float", Some(value)) if value.len() == 1 => Ok(Value::Float(value.float(0))),
        ("int" | "bool" | "float", _) => bail!("the number `{path}` is missing; add it to the parameters"),
        _ => Ok(Value::Object(path.into())),
    }
}

fn construct(c: &mut Call) -> Result<Value> {
    let list: Value = (0..c.args.len()).map(|index| c.arg(index)).collect();
    let is_too_deep = matches!(&list, Value::List(list) if list.depth >= NESTING);
    ensure!(!is_too_deep, "lists pass the nesting limit of {NESTING}");
    Ok(list)
}

/// A number that depends on the input stays a tensor, which arithmetic takes as well.
fn to_number(c: &mut Call) -> Result<Value> {
    let value = c.arg(0);
    Ok(match (c.name, c.number(&value)) {
        ("Int" | "IntImplicit", Some(Value::Float(number))) => Value::Int(number as i64),
        ("Float" | "FloatImplicit", Some(Value::Int(number))) => Value::Float(number as f64),
        ("Bool", Some(number)) => Value::Bool(number.as_float() != Some(0.0)),
        (_, Some(number)) => number,
        (name, None) => {
            let x = c.expr(&value)?;
            let x = if name.starts_with("Int") { c.convert(x, DType::Int64)? } else { x };
            c.reshape(x, &[])?.into()
        }
    })
}

fn item(c: &mut Call) -> Result<Value> {
    let items = c.list(0)?;
    let index = if c.has(1) { c.int(1)? } else { c.node.attribute.parse().unwrap_or_default() };
    let position = usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
    position.and_then(|at| items.get(at)).cloned().ok_or_else(|| error!("index {index} is out of range"))
}

fn size(c: &mut Call) -> Result<Value> {
    if let Value::List(items) = c.arg(0) {
        return Ok(Value::Int(items.len() as i64));
    }
    let x = c.slot(0)?;
    let shape = c.sizes(x)?;
    Ok(match c.name {
        "numel" => Value::Int(shape.iter().product()),
        "dim" => Value::Int(shape.len() as i64),
        "size" if !c.has(1) => shape.into_iter().map(Value::Int).collect(),
        _ => Value::Int(*shape.get(c.axis(1, shape.len())?).ok_or_else(|| error!("a scalar has no size"))?),
    })
}
