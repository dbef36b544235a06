//! The last stage of a session, made ready for many runs.

use std::collections::BTreeMap;

use super::{Basis, Error, Session};
use crate::backend::Backend;
use crate::document::Document;
use crate::interp::Engine;
use crate::samples::{Input, Inputs};
use crate::tensor::Tensor;

pub struct Program {
    document: Document,
    inputs: Inputs,
    /// Of a run that is given no input.
    basis: Basis,
    engine: Box<dyn Engine>,
}

impl Session {
    /// The program needs nothing of the session, which can be dropped to free the stages and the source.
    pub fn prepare(&self, backend: Backend) -> Result<Program, Error> {
        let pipeline = self.pipeline()?;
        // What follows is `#[metadata]`, where no message points.
        let end = pipeline.programs.last().map_or(usize::MAX, |program| program.end as usize);
        Ok(Program {
            document: self.document().up_to(end),
            inputs: pipeline.last_inputs(),
            basis: self.basis(self.last_stage())?,
            engine: backend.engine(pipeline.last(), &[]).map_err(|cause| self.locate(cause))?,
        })
    }
}

impl Program {
    pub fn inputs(&self) -> &[Input] {
        &self.inputs.list
    }

    pub fn stand_ins(&self) -> &[String] {
        &self.basis.stand_ins
    }

    pub fn basis(&self, given: &BTreeMap<String, Tensor>) -> Basis {
        let samples = self.basis.samples.iter().filter(|&name| !given.contains_key(name));
        Basis { stand_ins: self.basis.stand_ins.clone(), samples: samples.cloned().collect() }
    }

    /// Gives the outputs, with tuples flattened.
    pub fn run(&mut self, given: &BTreeMap<String, Tensor>) -> Result<Vec<Tensor>, Error> {
        self.inputs.keep_samples(given);
        let result = self.inputs.values_with(given).and_then(|values| self.engine.run(values));
        result.map(|result| result.flatten()).map_err(|cause| Error::in_document(&self.document, vec![cause]))
    }
}
