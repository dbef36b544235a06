//! Branches and loops. A loop is a function that calls itself, as in TVM.

use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::onnx::file::proto::Graph;
use crate::frontend::onnx::node::{Converter, Node, Outputs, many};
use crate::frontend::onnx::term::{Term, ids};
use crate::ir::{Dim, Expr, FuncType, Function, TensorType, Type, attrs};
use crate::limits::WRITTEN_OUT_TURNS;
use crate::ops::normalize_axis;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Converter] = &[many("If", branch), many("Loop", repeat), many("Scan", scan)];

/// The type that holds both, with `?` where their sizes differ.
fn common_type(a: &TensorType, b: &TensorType) -> Option<TensorType> {
    let shape = a.shape.iter().zip(&*b.shape).map(|(&a, &b)| if a == b { a } else { Dim::Any });
    (a.dtype == b.dtype && a.rank() == b.rank()).then(|| TensorType::new(a.dtype, shape.collect::<Vec<_>>()))
}

/// Only an annotation can make a known size a `?`.
fn widened<'a>(x: Term<'a>, ty: &Type) -> Term<'a> {
    x.terms.make(|b| {
        if b.ty(x.id)? == *ty {
            return Ok(x.id);
        }
        let var = b.var("results", Some(ty.clone()));
        Ok(b.add(Expr::Let { var, value: x.id, body: var }))
    })
}

fn branch<'a>(n: &Node<'a>) -> Outputs<'a> {
    let condition = n.input(0);
    let graphs = [n.required("then_branch", Node::graph)?, n.required("else_branch", Node::graph)?];
    if let Some(holds) = condition.number() {
        return n.run(graphs[usize::from(holds == 0.0)], &[]);
    }
    let (then, otherwise) = (n.run(graphs[0], &[])?, n.run(graphs[1], &[])?);
    ensure!(
        then.len() == otherwise.len(),
        "its branches give {} and {} results",
        then.len(),
        otherwise.len()
    );
    let mut types = Vec::new();
    for (a, b) in then.iter().zip(&otherwise).map(|(a, b)| (a.ty(), b.ty())) {
        let Some(ty) = common_type(&a, &b) else {
            bail!("one branch gives {a} and the other {b}, but Relay needs one rank and dtype")
        };
        types.push(Type::from(ty));
    }
    let condition = if condition.rank() == 0 { condition } else { condition.with("take", n.index(0)) };
    let condition = condition.convert(DType::Bool).id;
    let is_single = matches!((&then[..], &otherwise[..]), ([a], [b]) if a.ty() == b.ty());
    let common = Type::Tuple(types.into());
    let [then, otherwise] =
        [then, otherwise].map(|all| if is_single { all[0].id } else { widened(n.tuple(&all), &common).id });
    let chosen = n.make(|b| Ok(b.add(Expr::If { condition, then, otherwise })));
    if is_single { Ok(vec![chosen]) } else { chosen.fields() }
}

/// A loop, whose variables are the number of the turn and the values that it carries.
struct Recursion<'r, 'a> {
    start: Vec<Term<'a>>,
    /// One for each of `start`.
    names: Vec<&'a str>,
    goes_on: &'r dyn Fn(Term<'a>, &[Term<'a>]) -> Term<'a>,
    /// Gives the next carried values, and then those that are collected from all turns.
    turn: &'r dyn Fn(Term<'a>, &[Term<'a>]) -> Outputs<'a>,
}

impl<'a> Recursion<'_, 'a> {
    /// The last carried values, and then the collected ones, stacked on a new first axis.
    fn build(&self, n: &Node<'a>) -> Outputs<'a> {
        let var = |name: &str, ty: Type| n.make(|b| Ok(b.var(name, Some(ty))));
        let number = var("turn", TensorType::scalar(DType::Int64).into());
        let mut types: Vec<_> = self.start.iter().map(|value| value.ty()).collect();
        // A size that changes from turn to turn becomes `?`, which may change others.
        let (carried, mut next) = loop {
            let carried: Vec<_> =
                self.names.iter().zip(&types).map(|(name, ty)| var(name, ty.clone().into())).collect();
            let next = (self.turn)(number, &carried)?;
            ensure!(next.len() >= types.len(), "its body gives fewer values than it carries");
            let widen = |(old, new): (&TensorType, &Term)| match common_type(old, &new.ty()) {
                Some(ty) => Ok(ty),
                None => {
                    bail!("a value changes from {old} to {}, but Relay needs one rank and dtype", new.ty())
                }
            };
            let widened = types.iter().zip(&next).map(widen).collect::<Result<Vec<_>>>()?;
            if std::mem::replace(&mut types, widened) == types {
                break (carried, next);
            }
        };
        let condition = (self.goes_on)(number, &carried).id;
        let mut params = [&[number], &carried[..]].concat();
        let mut start = [&[n.index(0)], &self.start[..]].concat();
        for row in &mut next[carried.len()..] {
            let ty = row.ty();
            let rows = var("collected", Type::tensor(ty.dtype, [&[Dim::Any], &*ty.shape].concat()));
            let sizes = ty
                .shape
                .iter()
                .map(|size| size.known().map_or(1, |size| usize::try_from(size).unwrap_or(usize::MAX)));
            start
                .push(n.constant(Tensor::zeros(ty.dtype, &[0].into_iter().chain(sizes).collect::<Vec<_>>())));
            params.push(rows);
            // Before the first turn there are no rows, and so no sizes to go by.
            let earlier = match ty.known_shape() {
                Some(_) => rows,
                None => {
                    rows.with("dyn.broadcast_to", n.concatenate(&[number.reshape(&[1]), row.sizes(..)], 0))
                }
            };
            *row = n.concatenate(&[earlier, row.expand(0)], 0);
        }
        next.insert(0, number + 1.0);
        let last = n.tuple(&params).id;
        let call = n.make(|b| {
            let result = b.ty(last)?;
            let ty = FuncType { type_params: Vec::new(), params: result.parts().cloned().collect(), result };
            let name = b.var("while_loop", Some(Type::Func(ty.into())));
            let again = b.apply(name, &ids(&next));
            let body = b.add(Expr::If { condition, then: again, otherwise: last });
            let function = b.function(Function::new(ids(&params), body));
            let bound = b.add(Expr::Let { var: name, value: function, body: name });
            Ok(b.apply(bound, &ids(&start)))
        });
        Ok(call.fields()?.split_off(1))
    }
}

fn input_names(body: &Graph, skipped: usize, count: usize) -> Vec<&str> {
    (skipped..skipped + count)
        .map(|index| body.input.get(index).map_or("carried", |input| &input.name))
        .collect()
}

fn repeat<'a>(n: &Node<'a>) -> Outputs<'a> {
    let body = n.required("body", Node::graph)?;
    let (limit, condition) = (n.optional(0).map(Term::scalar), n.optional(1));
    ensure!(limit.or(condition).is_some(), "it has no count and no condition, so it never ends");
    n.differs_if(limit.and(condition).is_none(), "it refuses a {op} that lacks a count or a condition");
    let start = [vec![condition.unwrap_or_else(|| n.number(DType::Bool, 1.0))], n.inputs_from(2)].concat();
    // Each keeps the rank that it came with, since the body may rely on that.
    let counts_in_vector = body
        .input
        .first()
        .and_then(|input| input.ty.tensor.as_ref()?.sizes())
        .is_some_and(|sizes| sizes.len() == 1);
    let turn = |number: Term<'a>, carried: &[Term<'a>]| {
        let number = if counts_in_vector { number.expand(0) } else { number };
        let mut next = n.run(body, &[&[number], carried].concat())?;
        if let Some(holds) = next.first_mut().filter(|holds| holds.rank() != carried[0].rank()) {
            *holds = holds.reshape(&vec![1; carried[0].rank()]);
        }
        Ok(next)
    };
    if start.iter().any(|value| !value.is_tensor()) {
        return unrolled(n, start, &turn);
    }
    let goes_on = |number: Term<'a>, carried: &[Term<'a>]| {
        let holds = carried[0].scalar().with("equal", 1.0);
        match limit.map(|limit| number.with("less", limit.convert(DType::Int64))) {
            Some(is_below) if condition.is_some() => holds.with("logical_and", is_below),
            is_below => is_below.unwrap_or(holds),
        }
    };
    let names = input_names(body, 1, start.len());
    Ok(Recursion { start, names, goes_on: &goes_on, turn: &turn }.build(n)?.split_off(1))
}

/// A sequence is a tuple, whose length is part of its type. So a loop that carries one is written out.
fn unrolled<'a>(
    n: &Node<'a>,
    mut carried: Vec<Term<'a>>,
    turn: &dyn Fn(Term<'a>, &[Term<'a>]) -> Outputs<'a>,
) -> Outputs<'a> {
    n.differs("it refuses a {op} that carries a sequence");
    let mut turns = Vec::new();
    for number in 0..n.known_int(0)?.unwrap_or(i64::MAX) {
        match n.optional(1).map(|_| carried[0].number()) {
            Some(None) => bail!("it carries a sequence, so its condition must be known at import"),
            Some(Some(0.0)) => break,
            _ => {}
        }
        ensure!(
            turns.len() < WRITTEN_OUT_TURNS,
            "it carries a sequence, and passes the limit of {WRITTEN_OUT_TURNS} turns"
        );
        let mut next = turn(n.index(number), &carried)?;
        ensure!(next.len() >= carried.len(), "its body gives fewer values than it carries");
        turns.push(next.split_off(carried.len()));
        carried = next;
    }
    let collected = |index: usize| n.stack(&turns.iter().map(|turn| turn[index]).collect::<Vec<_>>(), 0);
    Ok(carried[1..].iter().copied().chain((0..turns.first().map_or(0, Vec::len)).map(collected)).collect())
}

fn scan<'a>(n: &Node<'a>) -> Outputs<'a> {
    if n.opset >= 9 {
        return scan_once(n, &n.inputs_from(0), "scan_input_directions");
    }
    // In opset 8, all inputs and outputs have a batch axis.
    ensure!(n.optional(0).is_none(), "sequences of different lengths are not supported");
    let rows = n.inputs_from(1).into_iter().map(|input| input.unstack(0)).collect::<Result<Vec<_>>>()?;
    let scan_row =
        |row: usize| scan_once(n, &rows.iter().map(|all| all[row]).collect::<Vec<_>>(), "directions");
    let batch = rows.first().map_or(0, Vec::len);
    ensure!(rows.iter().all(|all| all.len() == batch), "its inputs differ in their batch size");
    let results = (0..batch).map(scan_row).collect::<Result<Vec<_>>>()?;
    let stacked = |index: usize| n.stack(&results.iter().map(|row| row[index]).collect::<Vec<_>>(), 0);
    Ok((0..results.first().map_or(0, Vec::len)).map(stacked).collect())
}

fn scan_once<'a>(n: &Node<'a>, inputs: &[Term<'a>], directions: &str) -> Outputs<'a> {
    let (body, scanned) = (n.required("body", Node::graph)?, n.required("num_scan_inputs", Node::int)?);
    ensure!(
        (1..=inputs.len() as i64).contains(&scanned),
        "it cannot scan {scanned} of {} inputs",
        inputs.len()
    );
    let (states, sequences) = inputs.split_at(inputs.len() - scanned as usize);
    let setting =
        |name: &str, index: usize| n.ints(name).and_then(|all| all.get(index).copied()).unwrap_or(0);
    let axis = sequences[0].axis(setting("scan_input_axes", 0))?;
    let length = sequences[0].sizes(axis..=axis);
    let turn = |number: Term<'a>, carried: &[Term<'a>]| {
        let mut inputs = carried.to_vec();
        for (index, sequence) in sequences.iter().enumerate() {
            let own_axis = setting("scan_input_axes", index);
            ensure!(
                sequence.dim(own_axis)?.may_equal(sequences[0].dim(axis as i64)?),
                "its sequences differ in length"
            );
            let at = if setting(directions, index) == 0 { number } else { length.scalar() - 1.0 - number };
            inputs.push(sequence.take(at, own_axis));
        }
        n.run(body, &inputs)
    };
    let goes_on = |number: Term<'a>, _: &[Term<'a>]| number.with("less", length.scalar());
    let names = input_names(body, 0, states.len());
    let mut results = Recursion { start: states.to_vec(), names, goes_on: &goes_on, turn: &turn }.build(n)?;
    for (index, rows) in results[states.len()..].iter_mut().enumerate() {
        let sized = rows.call(
            "dyn.reshape",
            &[n.concatenate(&[length, rows.sizes(1..)], 0)],
            attrs![allowzero = true],
        );
        let ordered = if setting("scan_output_directions", index) == 0 { sized } else { sized.reverse(0) };
        *rows = ordered.move_axis(0, normalize_axis(setting("scan_output_axes", index), rows.rank())?);
    }
    Ok(results)
}
