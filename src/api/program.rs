use super::{Error, Loaded, Tensor};
use crate::backend::{self, Lowered};
use crate::diagnostic::{self, bail};
use crate::document::Document;
use crate::interp::{Engine, Interpreter};
use crate::ir::{ExprId, Typed};
use crate::samples::Inputs;

/// What runs a program. Integer results are the same on both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The fast path.
    #[default]
    Simd,
    /// The plain interpreter, which defines what a program means.
    Reference,
}

impl Backend {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Backend::Simd => "simd",
            Backend::Reference => "reference",
        }
    }

    pub(crate) fn parse(name: &str) -> diagnostic::Result<Backend> {
        match name {
            "simd" => Ok(Backend::Simd),
            "reference" => Ok(Backend::Reference),
            _ => bail!("unknown back end `{name}`; it is `simd` or `reference`"),
        }
    }

    pub(crate) fn engine(self, typed: Typed, watch: &[ExprId]) -> diagnostic::Result<Box<dyn Engine>> {
        match self {
            Backend::Simd => backend::prepare(typed, watch),
            Backend::Reference => Ok(Box::new(Interpreter::new(typed, watch)?)),
        }
    }
}

/// A tensor that a program takes. A tuple parameter `%x` gives `x.0`, `x.1` and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// Without the `%`.
    pub name: String,
    /// The dtype's name.
    pub dtype: &'static str,
    /// A size is `None` where the type has `?`.
    pub shape: Vec<Option<u64>>,
}

/// A program that is ready to run, from [`prepare`](crate::prepare).
pub struct Program {
    document: Document,
    inputs: Inputs,
    engine: Box<dyn Engine>,
}

impl Program {
    /// Frees the module before it plans, so that packed weights can take the place of the constants. If the plan
    /// then proves too large, `load` is called again.
    pub(crate) fn new(load: &dyn Fn() -> Result<Loaded, Error>, backend: Backend) -> Result<Program, Error> {
        let mut loaded = load()?;
        let inputs = loaded.pipeline.last_inputs();
        if backend == Backend::Simd
            && let Some(lowered) = Lowered::new(loaded.pipeline.last(), &[])
        {
            drop(loaded.pipeline);
            if let Some(engine) = lowered.plan() {
                return Ok(Program { document: loaded.document, inputs, engine });
            }
            loaded = load()?;
        }
        let engine = loaded.locate(match backend {
            Backend::Simd => backend::unplanned(loaded.pipeline.last(), &[]),
            Backend::Reference => backend.engine(loaded.pipeline.last(), &[]),
        })?;
        Ok(Program { document: loaded.document, inputs, engine })
    }

    /// The parameters of `@main`.
    pub fn inputs(&self) -> Vec<Input> {
        let describe = |input: &crate::samples::Input| Input {
            name: input.name.clone(),
            dtype: input.ty.dtype.name(),
            shape: input.ty.shape.iter().map(|dim| dim.known().map(i64::unsigned_abs)).collect(),
        };
        self.inputs.list.iter().map(describe).collect()
    }

    /// Gives the outputs, with tuples flattened. An input that is left out is a seeded sample.
    pub fn run(&mut self, inputs: &[(&str, Tensor)]) -> Result<Vec<Tensor>, Error> {
        let given = inputs.iter().map(|(name, tensor)| (name.to_string(), tensor.0.clone())).collect();
        self.inputs.keep_samples(&given);
        match self.inputs.values_with(&given).and_then(|values| self.engine.run(values)) {
            Ok(result) => Ok(result.flatten().into_iter().map(Tensor).collect()),
            Err(cause) => Err(Error::in_document(&self.document, vec![cause])),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn loads_again_only_if_the_plan_is_too_large() {
        let loads_for = |size: usize| {
            let source = format!("def @main(%x: Tensor[({size}), int8]) {{ %0 = %x + %x; (%0 * %x, %0) }}");
            let loads = Cell::new(0);
            let load = || {
                loads.set(loads.get() + 1);
                Loaded::read(Document::new(source.clone()))
            };
            assert_eq!(Program::new(&load, Backend::Simd).unwrap().inputs()[0].shape, [Some(size as u64)]);
            loads.get()
        };
        assert_eq!([loads_for(100), loads_for(500_000_000)], [1, 2]);
    }
}
