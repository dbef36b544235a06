use super::Tensor;
use super::open::{after, read_passes};
use crate::backend::Backend;
use crate::session::{self, Error};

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

/// A program that is ready to run, from [`prepare`].
pub struct Program(session::Program);

/// Applies `passes` and makes the result ready to run.
pub fn prepare(source: &str, passes: &[&str], backend: Backend) -> Result<Program, Error> {
    after(source, &read_passes(passes)?)?.prepare(backend).map(Program)
}

impl Program {
    /// The parameters of `@main`.
    pub fn inputs(&self) -> Vec<Input> {
        let describe = |input: &crate::samples::Input| Input {
            name: input.name.clone(),
            dtype: input.ty.dtype.name(),
            shape: input.ty.shape.iter().map(|dim| dim.known().map(i64::unsigned_abs)).collect(),
        };
        self.0.inputs().iter().map(describe).collect()
    }

    /// The constants whose data the source lacks. If there are any, the outputs rest on made-up values.
    pub fn stand_ins(&self) -> &[String] {
        self.0.stand_ins()
    }

    /// Gives the outputs, with tuples flattened. An input that is left out is a seeded sample.
    pub fn run(&mut self, inputs: &[(&str, Tensor)]) -> Result<Vec<Tensor>, Error> {
        let given = inputs.iter().map(|(name, tensor)| (name.to_string(), tensor.0.clone())).collect();
        Ok(self.0.run(&given)?.into_iter().map(Tensor).collect())
    }
}
