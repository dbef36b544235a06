//! The inputs of a graph. One that was saved and loaded again prints them as `Tensor`, and `--shape` fills the gap.

use std::collections::{BTreeMap, BTreeSet};

use super::declared::Declared;
use super::graph::Graph;
use super::state::State;
use super::value::Value;
use crate::diagnostic::{Diagnostic, Result, bail, ensure};
use crate::frontend::emit::tensor_type;
use crate::ir::ExprId;
use crate::limits::RANK;
use crate::rewrite::list_in_words;
use crate::tensor::{DType, shape_text};

pub enum Input<'a> {
    /// The module, or a parameter.
    Known(Value),
    Tensor(ExprId, Declared<'a>),
    Tuple(Vec<Input<'a>>),
}

pub struct Inputs<'g, 'a> {
    graph: &'g Graph<'a>,
    shapes: &'g BTreeMap<String, Vec<i64>>,
    /// The given parameters that the graph reads from its module. They are not meant for an input of their name.
    attributes: BTreeSet<&'a str>,
    /// The names of the inputs that turned out to be parameters.
    bound: BTreeSet<&'a str>,
    /// The dtypes that values must have, by how the graph uses them.
    needed: BTreeMap<&'a str, DType>,
}

impl<'g, 'a> Inputs<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, shapes: &'g BTreeMap<String, Vec<i64>>, state: &mut State) -> Self {
        let module = graph.inputs.first().map(|input| input.name);
        let reads = graph.nodes.iter().filter(|node| node.op == "prim::GetAttr");
        let reads = reads.filter(|node| node.args.first().copied() == module);
        let attributes = reads
            .map(|node| node.attribute.trim_matches('"'))
            .filter(|name| state.given(name).is_some())
            .collect();
        Inputs { graph, shapes, attributes, bound: BTreeSet::new(), needed: needed_dtypes(graph) }
    }

    pub fn read(&mut self, state: &mut State<'a>, position: usize) -> Result<Input<'a>> {
        let (name, ty) = (self.graph.inputs[position].name, &self.graph.inputs[position].ty);
        if ty.is_tensor() && !self.attributes.contains(name) && state.given(name).is_some() {
            self.bound.insert(name);
            return state.parameter(name, None).map(Input::Known);
        }
        if self.is_module(position) {
            return Ok(Input::Known(Value::Object("".into())));
        }
        let mut tensors = Vec::new();
        for (name, ty) in self.tensors_of(position)? {
            tensors.push(self.variable(state, &name, ty)?);
        }
        Ok(if ty.fields().is_some() { Input::Tuple(tensors) } else { tensors.remove(0) })
    }

    fn is_module(&self, position: usize) -> bool {
        let input = &self.graph.inputs[position];
        position == 0 && (input.name.starts_with("self") || input.ty.text.contains("__torch__"))
    }

    /// The Relay inputs for one of the graph's: itself, or each field of a tuple.
    fn tensors_of(&self, position: usize) -> Result<Vec<(String, Declared<'a>)>> {
        let (name, ty) = (self.graph.inputs[position].name, &self.graph.inputs[position].ty);
        Ok(match ty.fields().transpose()? {
            Some(fields) => {
                (0..).zip(fields).map(|(index, ty)| (format!("{}_{index}", stem(name)), ty)).collect()
            }
            None if self.attributes.contains(name) => vec![(format!("{name}_input"), ty.clone())],
            None => vec![(name.into(), ty.clone())],
        })
    }

    /// With the name that the user chose for the input: `x` will do for `x.1`, unless another input shares it.
    fn given_shape(&self, name: &str) -> Option<(&'g String, &'g Vec<i64>)> {
        let is_alone =
            || self.graph.inputs.iter().filter(|input| stem(input.name) == stem(name)).count() == 1;
        self.shapes
            .get_key_value(name)
            .or_else(|| self.shapes.get_key_value(stem(name)).filter(|_| is_alone()))
    }

    fn variable(&self, state: &mut State, name: &str, ty: Declared<'a>) -> Result<Input<'a>> {
        ensure!(
            !ty.is_quantized(),
            "the input %{name} is quantized, and the graph does not say with what scale; trace from the float input"
        );
        ensure!(
            ty.is_tensor(),
            "the input %{name} is `{}`, but must be a tensor; use torch.jit.trace",
            ty.text
        );
        let given = self.given_shape(name);
        let Some(shape) = given.map(|(_, shape)| shape).or(ty.shape.as_ref()) else {
            bail!(
                "the input %{name} is `{}`, without sizes; give them, as in `--shape {name}=1,3,224,224`, or write them there, as in `Float(1, 3, 224, 224)`",
                ty.text
            )
        };
        ensure!(
            shape.len() <= RANK && shape.iter().all(|&size| size >= 0),
            "the shape of %{name} must have at most {RANK} sizes, and no negative one"
        );
        let agrees = |printed: &Vec<Option<i64>>| {
            printed.len() == shape.len()
                && printed.iter().zip(shape).all(|(printed, given)| printed.is_none_or(|size| size == *given))
        };
        ensure!(
            ty.sizes.as_ref().is_none_or(agrees),
            "the shape {} was given for %{name}, but the graph says `{}`",
            shape_text(shape),
            ty.text
        );
        let dtype = ty.dtype.unwrap_or_else(|| {
            let dtype = self.needed.get(name).copied().unwrap_or(DType::Float32);
            state.warnings.push(Diagnostic::note(format!(
                "the graph gives %{name} no dtype, so it is taken as {dtype}; for another, write its type there, as in `Double(1, 3)`"
            )));
            dtype
        });
        let name = given.map_or(name, |(given, _)| given);
        Ok(Input::Tensor(state.b.var(name, Some(tensor_type(dtype, shape).into())), ty))
    }

    /// Each given shape must be for an input.
    pub fn check_names(&self) -> Result<()> {
        let open = (0..self.graph.inputs.len()).filter(|&position| {
            !self.is_module(position) && !self.bound.contains(self.graph.inputs[position].name)
        });
        let names: Vec<_> = open
            .flat_map(|position| self.tensors_of(position).unwrap_or_default())
            .map(|(name, _)| name)
            .collect();
        let taken: BTreeSet<_> = names.iter().filter_map(|name| Some(self.given_shape(name)?.0)).collect();
        match self.shapes.keys().find(|given| !taken.contains(given)) {
            Some(given) if names.is_empty() => {
                bail!("a shape was given for `{given}`, but the graph has no inputs")
            }
            Some(given) => {
                bail!(
                    "a shape was given for `{given}`, which is no input; the graph has {}",
                    list_in_words(&names)
                )
            }
            None => Ok(()),
        }
    }
}

/// `x` for `x.1`: PyTorch numbers the names that it has used before.
fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem)
}

/// Indices are int64 and conditions are bool, and so is what they are views of.
fn needed_dtypes<'a>(graph: &Graph<'a>) -> BTreeMap<&'a str, DType> {
    let mut needed = BTreeMap::new();
    for node in graph.nodes.iter().rev() {
        let of_result = || needed.get(node.outputs.first()?.name).map(|&dtype| (0, dtype));
        let need = match node.op.trim_start_matches("aten::").trim_end_matches('_') {
            "one_hot" => Some((0, DType::Int64)),
            "embedding" => Some((1, DType::Int64)),
            "index_select" | "gather" | "scatter" | "scatter_add" | "index_add" | "index_copy"
            | "index_fill" => Some((2, DType::Int64)),
            "where" | "bitwise_not" => Some((0, DType::Bool)),
            "masked_fill" => Some((1, DType::Bool)),
            "view" | "reshape" | "flatten" | "squeeze" | "unsqueeze" | "permute" | "transpose" | "t"
            | "expand" | "expand_as" | "slice" | "select" | "contiguous" | "clone" | "detach" => of_result(),
            _ => None,
        };
        needed.extend(need.and_then(|(index, dtype)| Some((*node.args.get(index)?, dtype))));
    }
    needed
}
