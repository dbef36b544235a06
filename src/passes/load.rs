//! From pasted text to the first stage: parse, infer, and fill in the constants that the paste lacks.

use std::collections::BTreeMap;

use super::{Pipeline, Stage};
use crate::diagnostic::{Diagnostic, Result, Span, error};
use crate::ir::{Arena, Constant, Expr, ExprId, Function, IdMap, Module, TensorType, Typed, post_order};
use crate::samples::{Inputs, Source, Uses};
use crate::tensor::Tensor;
use crate::text::{self, DecodedArrays, Parsed};
use crate::{import, infer};

/// What the user chose besides the text and the passes.
#[derive(Clone, Default)]
pub struct Setup {
    /// Which of several programs in the paste, from 0.
    pub program: usize,
    /// By input name; the rest are samples that suit their use.
    pub inputs: BTreeMap<String, Source>,
    /// By `StandIn::name`, or by the name of a parameter of the entry function, which becomes a constant as
    /// with TVM's `bind_params_by_name`. Other names are ignored.
    pub weights: BTreeMap<String, Source>,
}

impl Setup {
    fn given_weights(&self) -> BTreeMap<String, Tensor> {
        let given = |(name, source): (&String, &Source)| match source {
            Source::Given(tensor) => Some((name.clone(), tensor.clone())),
            Source::Sample(_) => None,
        };
        self.weights.iter().filter_map(given).collect()
    }
}

/// A constant whose data the text does not hold.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// `meta[relay.Constant][3]`, or the name of a parameter.
    pub name: String,
    pub ty: TensorType,
    /// Made up if this is a sample; otherwise the user gave the data.
    pub source: Source,
    pub span: Option<Span>,
}

impl Pipeline {
    pub fn load(source: &str, setup: &Setup) -> Result<Pipeline, Vec<Diagnostic>> {
        Pipeline::load_with(source, None, setup)
    }

    pub fn load_with(
        source: &str,
        arrays: Option<&DecodedArrays>,
        setup: &Setup,
    ) -> Result<Pipeline, Vec<Diagnostic>> {
        let mut arena = Arena::default();
        let parsed = if import::is_torchscript(source) {
            import::import(&mut arena, source, &setup.given_weights())?
        } else {
            text::parse_with(&mut arena, source, arrays, setup.program)?
        };
        Pipeline::from_parsed(arena, parsed, setup)
    }

    pub fn from_parsed(mut arena: Arena, parsed: Parsed, setup: &Setup) -> Result<Pipeline, Vec<Diagnostic>> {
        let Parsed { mut module, missing, given, diagnostics, programs } = parsed;
        let mut types = infer::infer(&mut arena, &module)?;

        let name_of = |var| arena.as_var(var).map(|var| var.name.to_string()).unwrap_or_default();
        let mut open: Vec<_> = missing.iter().map(|constant| (constant.var, name_of(constant.var))).collect();
        let entry = module.entry().ok().and_then(|entry| arena.as_function(entry));
        let params = entry.iter().flat_map(|function| &function.params).map(|&var| (var, name_of(var)));
        open.extend(params.filter(|(_, name)| setup.weights.contains_key(name)));

        let chosen = choose_stand_ins(Typed { arena: &arena, module: &module, types: &types }, open, setup)?;
        if !chosen.is_empty() {
            module = bind(&mut arena, &module, &chosen)?;
            types = infer::infer(&mut arena, &module)?;
        }
        let mut stand_ins: Vec<_> = chosen.into_iter().map(|(_, stand_in)| stand_in).collect();
        for (name, data) in given {
            stand_ins.push(StandIn {
                name,
                ty: TensorType::of(&data),
                source: Source::Given(data),
                span: None,
            });
        }
        let inputs = Inputs::choose(Typed { arena: &arena, module: &module, types: &types }, &setup.inputs);
        let first = Stage {
            pass: None,
            module,
            types,
            remarks: Vec::new(),
            successors: IdMap::default(),
            node_count: arena.node_count(),
        };
        Ok(Pipeline { arena, stages: vec![first], diagnostics, programs, stand_ins, inputs })
    }
}

fn choose_stand_ins(
    typed: Typed,
    mut open: Vec<(ExprId, String)>,
    setup: &Setup,
) -> Result<Vec<(ExprId, StandIn)>> {
    // One that only dead graph bindings use is not part of the module.
    open.retain(|(var, _)| typed.types.contains_key(var));
    if open.is_empty() {
        return Ok(Vec::new());
    }
    let uses = Uses::collect(typed, open.iter().map(|(var, _)| *var).collect());
    let choose = |(node, name): (ExprId, String)| {
        let not_tensor =
            || error!("{name} stands for a constant, so it must be a tensor").at(typed.arena.span(node));
        let ty = typed.tensor_type(node).ok_or_else(not_tensor)?.clone();
        let source =
            setup.weights.get(&name).cloned().unwrap_or_else(|| uses.sample_for(node, &name, &ty).into());
        Ok((node, StandIn { name, ty, source, span: typed.arena.span(node) }))
    };
    open.into_iter().map(choose).collect()
}

/// Puts constants in place of the stand-ins' variables. The copies count as read from the text.
fn bind(arena: &mut Arena, module: &Module, stand_ins: &[(ExprId, StandIn)]) -> Result<Module> {
    let mut replaced = IdMap::default();
    for (var, stand_in) in stand_ins {
        let origin = arena.origin(*var).clone();
        let value = stand_in
            .source
            .tensor(&stand_in.ty)
            .map_err(|cause| cause.about(&stand_in.name).at(origin.span))?;
        let constant = Constant { value, stand_in: matches!(stand_in.source, Source::Sample(_)) };
        replaced.insert(*var, arena.add(Expr::Constant(constant), origin));
    }
    for old in post_order(arena, &module.roots()) {
        if !arena[old].children().iter().any(|child| replaced.contains_key(child)) {
            continue;
        }
        let mut expr = arena[old].map_children(&mut |child| replaced.get(&child).copied().unwrap_or(child));
        if let Expr::Function(function) = &expr {
            let params =
                function.params.iter().copied().filter(|&param| arena.as_var(param).is_some()).collect();
            expr = Function { params, ..Function::clone(function) }.into();
        }
        replaced.insert(old, arena.add(expr, arena.origin(old).clone()));
    }
    let mut module = module.clone();
    module.functions.values_mut().for_each(|root| *root = replaced.get(root).copied().unwrap_or(*root));
    Ok(module)
}
