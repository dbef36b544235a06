//! The fast back end must agree with the reference within rounding.
//!
//! The two round floats differently, and a stepped operator can turn that into a whole step. So where they part, the
//! reference runs again and takes over the fast result of each stepped call, provided that an error of rounding in
//! its operand explains every element. The rest of the program must then agree.

use std::collections::VecDeque;

use crate::backend;
use crate::debug::Difference;
use crate::diagnostic::{Result, ensure, error};
use crate::interp::{Engine, Interpreter, Kernels, Progress};
use crate::ir::{Attrs, ExprId, IdMap, Op, Typed, post_order};
use crate::passes::testing::after;
use crate::pipeline::Pipeline;
use crate::tensor::{Tensor, Value};

/// None of them falls where its first operand rises.
const STEPPED: &[&str] = &["qnn.quantize", "round", "cast", "relay.op.annotation.simulated_quantize"];

/// Of an element's size plus its tensor's root mean square, as in `Difference`.
const ROUNDING: f64 = 1e-4;

pub fn check(pipeline: &Pipeline) -> Result<()> {
    let (typed, inputs) = (pipeline.last(), pipeline.last_inputs().values()?);
    let actual = backend::prepare(typed, &[])?.run(inputs.clone())?.flatten();
    let difference_from =
        |mut reference: Interpreter| Difference::between(&reference.run(inputs.clone())?.flatten(), &actual);
    if difference_from(Interpreter::new(typed, &[])?)?.within_rounding {
        return Ok(());
    }
    let steps = Box::new(FastSteps::record(typed, inputs.clone())?);
    let difference = difference_from(Interpreter::new(typed, &[])?.with_kernels(steps))?;
    ensure!(difference.within_rounding, "the back ends differ: {difference:?}");
    Ok(())
}

/// What the fast back end gave for each stepped call of floats, each time that it ran.
struct FastSteps(IdMap<VecDeque<Value>>);

impl FastSteps {
    fn record(typed: Typed, inputs: Vec<Value>) -> Result<FastSteps> {
        let mut watch = post_order(typed.arena, &typed.module.roots());
        watch.retain(|&id| {
            let call = typed.arena.op_call(id).filter(|call| call.op.is_any(STEPPED));
            call.and_then(|call| typed.tensor_type(call.args[0])).is_some_and(|data| data.dtype.is_float())
        });
        let (mut engine, mut steps) = (backend::prepare(typed, &watch)?, FastSteps(IdMap::default()));
        engine.start(inputs)?;
        loop {
            match engine.step()? {
                Progress::Observed(node, value) => steps.0.entry(node).or_default().push_back(value),
                Progress::Finished(_) => return Ok(steps),
                _ => {}
            }
        }
    }
}

impl Kernels for FastSteps {
    fn run(
        &mut self,
        node: ExprId,
        op: Op,
        args: &[Value],
        attrs: &Attrs,
    ) -> Result<Option<(Value, &'static str)>> {
        let Some(results) = self.0.get_mut(&node) else { return Ok(None) };
        let fast = results.pop_front().ok_or_else(|| error!("the fast back end ran {op} less often"))?;
        let data = args[0].tensor()?;
        let typical = (data.floats().map(|x| x * x).sum::<f64>() / data.len() as f64).sqrt();
        let result_after_moving = |by: f64| {
            let moved = |index| data.float(index) + by * (data.float(index).abs() + typical);
            let moved = Tensor::from_float_fn(data.dtype(), data.shape(), moved)?;
            op.evaluate(&[&[moved.into()], &args[1..]].concat(), attrs)?.value.tensor().cloned()
        };
        let (least, greatest) = (result_after_moving(-ROUNDING)?, result_after_moving(ROUNDING)?);
        for (index, value) in fast.tensor()?.floats().enumerate() {
            ensure!(
                (least.float(index)..=greatest.float(index)).contains(&value),
                "the fast {op} gives {value} for {}, which rounding does not explain",
                data.float(index)
            );
        }
        Ok(Some((fast, "fast")))
    }
}

#[test]
fn only_a_tie_may_go_either_way() {
    let pipeline = after("def @main() { round(stack((2.5f, 1.25f))) }", &[]);
    let round = crate::passes::testing::calls(&pipeline, "round")[0].id;
    let accepts = |fast: [f64; 2]| {
        let fast = Tensor::from_floats(crate::tensor::DType::Float32, &[2], &fast).unwrap();
        let steps = FastSteps(IdMap::from_iter([(round, [fast.into()].into())]));
        Interpreter::new(pipeline.last(), &[]).unwrap().with_kernels(Box::new(steps)).run(Vec::new()).is_ok()
    };
    assert_eq!([[2.0, 1.0], [3.0, 1.0], [4.0, 1.0], [2.0, 2.0]].map(accepts), [true, true, false, false]);
}

#[test]
fn each_run_of_a_stepped_call_is_taken_over() {
    let source = "def @step(%a: Tensor[(300), float32]) { tanh(round(multiply(%a, 9f))) }
        def @main(%x: Tensor[(300), float32]) { @step(@step(%x)) }";
    let pipeline = after(source, &[]);
    let (typed, inputs) = (pipeline.last(), pipeline.inputs.values().unwrap());
    let steps = FastSteps::record(typed, inputs.clone()).unwrap();
    assert_eq!(steps.0.values().map(VecDeque::len).collect::<Vec<_>>(), [2]);
    let reference = || Interpreter::new(typed, &[]).unwrap();
    assert_eq!(reference().with_kernels(Box::new(steps)).run(inputs.clone()), reference().run(inputs));
}
