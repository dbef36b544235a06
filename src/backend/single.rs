//! Kernels for the interpreter: a plan for one operator, made once its arguments' shapes are known.

use super::engine::Runner;
use super::flatten::{Entry, Flat, Form, Source};
use super::graph::Kind;
use super::lower::lower;
use super::plan::{Plan, Work};
use crate::diagnostic::Result;
use crate::interp::{Engine, Kernels, Progress};
use crate::ir::{Attrs, ExprId, IdMap, Type};
use crate::ops::{Op, Role};
use crate::tensor::Value;

/// With fewer elements in all its arguments, a call is done before a plan would be.
const WORTH_PLANNING: usize = 256;

/// What a plan relies on about an argument.
#[derive(PartialEq)]
enum Known {
    Type(Type),
    Value(Value),
}

/// The latest plan for each call, or `None` if it has no kernel.
#[derive(Default)]
pub struct Singles(IdMap<(Vec<Known>, Option<Runner>)>);

impl Kernels for Singles {
    fn run(
        &mut self,
        node: ExprId,
        op: Op,
        args: &[Value],
        attrs: &Attrs,
    ) -> Result<Option<(Value, &'static str)>> {
        let elements = args.iter().filter_map(|arg| arg.tensor().ok()).map(|tensor| tensor.len());
        if elements.fold(0, usize::saturating_add) < WORTH_PLANNING {
            return Ok(None);
        }
        let know = |(index, arg): (usize, &Value)| match op.role(index) {
            Role::Scale | Role::ZeroPointOf(_) | Role::ResultZeroPoint => Known::Value(arg.clone()),
            _ => Known::Type(Type::of(arg)),
        };
        let known: Vec<_> = args.iter().enumerate().map(know).collect();
        if self.0.get(&node).is_none_or(|(planned, _)| *planned != known) {
            self.0.remove(&node);
            let runner = plan(node, op, args, &known, attrs).map(Runner::new);
            self.0.insert(node, (known, runner));
        }
        let Some((_, Some(runner))) = self.0.get_mut(&node) else { return Ok(None) };
        runner.start(args.to_vec())?;
        let mut name = "copy";
        loop {
            match runner.step()? {
                Progress::Finished(value) => return Ok(Some((value, name))),
                Progress::Computed(done)
                    if matches!(name, "copy" | "elementwise") && done.kernel != "copy" =>
                {
                    name = done.kernel
                }
                _ => {}
            }
        }
    }
}

fn plan(expr: ExprId, op: Op, args: &[Value], known: &[Known], attrs: &Attrs) -> Option<Plan> {
    let types: Vec<_> = args.iter().map(Type::of).collect();
    let ty = op.relate(&types, &vec![None; args.len()], attrs).ok()?.result.filter(|ty| !ty.is_dynamic())?;
    let (mut flat, source) = (Flat::default(), Source { expr, span: None });
    for (index, (ty, known)) in types.into_iter().zip(known).enumerate() {
        let form =
            if let Known::Value(value) = known { Form::Constant(value.clone()) } else { Form::Input(index) };
        flat.add(Entry { form, args: Vec::new(), ty, source });
    }
    let form = Form::Call(op, attrs.clone());
    flat.result = flat.add(Entry { form, args: (0..args.len()).collect(), ty, source });
    let plan = Plan::new(lower(&flat)).ok()?;
    let falls_back = plan.steps.iter().any(|step| matches!(step.work, Work::Plain(Kind::Reference(..))));
    (!falls_back).then_some(plan)
}
