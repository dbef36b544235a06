//! Gives the tensors of a file to a program's inputs and weights, and says what it changed and what it left.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::{Error, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::TensorType;
use crate::samples::{Data, fit};
use crate::tensor::Tensor;
use crate::tensor::formats::{self, Entries, NamedTensors};

#[derive(Serialize, Tsify)]
pub struct NamedTensor {
    pub name: String,
    pub tensor: Tensor,
}

impl NamedTensor {
    pub fn list(tensors: NamedTensors) -> Vec<NamedTensor> {
        tensors.into_iter().map(|(name, tensor)| NamedTensor { name, tensor }).collect()
    }
}

/// What a file of tensors is meant for.
#[derive(Default, Deserialize, Tsify)]
pub struct Destination {
    /// Without it, a tensor goes to whatever has its name. As a weight, an input becomes a constant.
    #[tsify(optional, type = r#""inputs" | "weights""#)]
    pub role: Option<Role>,
    /// Only this one is filled: from the tensor of its name, or from the file's only tensor.
    #[tsify(optional)]
    pub slot: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Inputs,
    Weights,
}

#[derive(Default, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Matched {
    pub inputs: Vec<NamedTensor>,
    pub weights: Vec<NamedTensor>,
    /// One for each conversion.
    pub notes: Vec<String>,
    /// The entries that went nowhere. That of a `.npy` file has an empty name.
    pub unused: Vec<String>,
    /// The file has several tensors, and none has the name of `Destination::slot`.
    pub lacks_slot: bool,
}

type Slots<'a> = BTreeMap<&'a str, (Role, &'a TensorType)>;

impl Session {
    /// The tensors that a run starts from.
    pub fn input_values(&self) -> Result<Vec<NamedTensor>> {
        let inputs = &self.pipeline()?.inputs;
        let tensors = inputs.values()?.into_iter().flat_map(|value| value.flatten());
        Ok(NamedTensor::list(inputs.list.iter().map(|input| input.name.clone()).zip(tensors).collect()))
    }

    /// It is an error if a tensor has no input of its name, or does not fit that input.
    pub fn check_inputs(&self, given: &BTreeMap<String, Tensor>) -> Result<()> {
        self.pipeline().map_or(Ok(()), |pipeline| pipeline.inputs.check(given))
    }

    /// Changes nothing: the caller puts what was matched into the setup. Data that does not fit is an error.
    pub fn match_tensors(&self, file: &[u8], to: &Destination) -> Result<Matched, Error> {
        let slots = self.slots(to.role);
        let mut matched = Matched::default();
        // An importer may want other names or types than those of the stand-ins that it made do with.
        let mut needs_trial = false;
        let entries = aim(formats::entries(file)?, &slots, to.slot.as_deref());
        matched.lacks_slot = to.slot.is_some() && entries.is_empty();
        for (name, tensor) in entries {
            let about = |cause: Diagnostic| cause.about(format_args!("`{name}`"));
            let (role, tensor) = match (slots.get(name.as_str()), tensor) {
                (Some(&(role, ty)), tensor) => {
                    let tensor = tensor.map_err(about)?;
                    let (fitted, change) = match fit(&tensor, ty) {
                        Ok(fitted) => fitted,
                        Err(cause) if role == Role::Inputs => return Err(about(cause).into()),
                        Err(_) => {
                            needs_trial = true;
                            (tensor, None)
                        }
                    };
                    matched.notes.extend(change.map(|change| format!("`{name}`: {change}")));
                    (role, fitted)
                }
                (None, Ok(tensor)) if to.role != Some(Role::Inputs) && !name.is_empty() => {
                    needs_trial = true;
                    (Role::Weights, tensor)
                }
                (None, _) => {
                    matched.unused.push(name);
                    continue;
                }
            };
            let list = if role == Role::Inputs { &mut matched.inputs } else { &mut matched.weights };
            list.push(NamedTensor { name, tensor });
        }
        if needs_trial {
            self.try_weights(&mut matched)?;
        }
        Ok(matched)
    }

    fn slots(&self, role: Option<Role>) -> Slots<'_> {
        let Ok(pipeline) = self.pipeline() else { return Slots::new() };
        let inputs = pipeline.inputs.list.iter();
        let inputs = inputs.map(|input| (input.name.as_str(), (role.unwrap_or(Role::Inputs), &input.ty)));
        let stand_ins = pipeline.stand_ins.iter().filter(|_| role != Some(Role::Inputs));
        inputs.chain(stand_ins.map(|own| (own.name.as_str(), (Role::Weights, &own.ty)))).collect()
    }

    /// Loads the source with the weights, and keeps those that it takes.
    fn try_weights(&self, matched: &mut Matched) -> Result<(), Error> {
        let mut setup = self.setup.clone();
        let given = |weight: &NamedTensor| (weight.name.clone(), Data::Given(weight.tensor.clone()));
        setup.weights.extend(matched.weights.iter().map(given));
        let taken = match Session::open(self.source.clone(), setup, self.clock).loaded {
            Ok(pipeline) => pipeline.stand_ins,
            // Another file may bring what it still lacks.
            Err(_) if self.loaded.is_err() => return Ok(()),
            Err(causes) => return Err(self.locate(causes)),
        };
        let is_unused = |weight: &mut NamedTensor| !taken.iter().any(|own| own.name == weight.name);
        matched.unused.extend(matched.weights.extract_if(.., is_unused).map(|weight| weight.name));
        Ok(())
    }
}

/// Names a lone tensor after the slot that it is meant for. NumPy calls an array without a name `arr_0`.
fn aim(mut entries: Entries, slots: &Slots, slot: Option<&str>) -> Entries {
    match (entries.as_mut_slice(), slot) {
        ([(name, _)], Some(slot)) => *name = slot.into(),
        (_, Some(slot)) => entries.retain(|(name, _)| name == slot),
        ([(name, _)], None)
            if matches!(name.as_str(), "" | "arr_0") && !slots.contains_key(name.as_str()) =>
        {
            let mut inputs = slots.iter().filter(|(_, (role, _))| *role == Role::Inputs);
            if let (Some((only, _)), None) = (inputs.next(), inputs.next()) {
                *name = only.to_string();
            }
        }
        _ => {}
    }
    entries
}
