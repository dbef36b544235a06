//! Converts the nodes of one region, operands first.

use super::affine::Affine;
use super::rules::rule_for;
use super::site::{Converted, Site};
use super::survey::{DEQUANTIZE, is_inner};
use crate::ir::{Expr, ExprId, IdMap, IdSet, OpCall, Type, post_order_where};
use crate::passes::qnn::support::{Attempt, Refusal, folding_fix};
use crate::rewrite::Builder;

/// A converted region, or the node that stopped it.
pub type Outcome = Result<Finished, (ExprId, Refusal)>;

pub struct Finished {
    pub result: ExprId,
    pub operators: Vec<&'static str>,
    pub miscompiles: Vec<(ExprId, String)>,
}

#[derive(Default)]
pub struct Region {
    output: Option<Affine>,
    /// The integer form of each float node.
    integers: IdMap<ExprId>,
    /// By integer node, as in TVM, so a tensor that is dequantized in two ways keeps only the later meaning.
    meanings: IdMap<Vec<Affine>>,
    operators: Vec<&'static str>,
    miscompiles: Vec<(ExprId, String)>,
}

impl Region {
    /// The region that ends in `quantize`. All its operators must have rules.
    pub fn convert_quantized(b: &mut Builder, quantize: &OpCall) -> Outcome {
        let at_end = |refusal| (quantize.id, refusal);
        check_output_is_plain(b, quantize).map_err(at_end)?;
        let output = Affine::of(b, quantize, quantize.id).map_err(|cause| at_end(cause.into()))?;
        let mut region = Region { output: Some(output), ..Region::default() };
        let value = region.convert_all(b, quantize.args[0])?;
        b.begin("region", &[quantize.id]);
        let result = region.requantize(b, value, output).map_err(at_end)?;
        Ok(region.finish(result))
    }

    /// One operator whose operands are dequantized or constant. Its result is dequantized in turn.
    pub fn convert_operator(b: &mut Builder, call: &OpCall) -> Outcome {
        let mut region = Region::default();
        let value = region.convert_all(b, call.id)?;
        let result = region.dequantize(b, value, call.id).map_err(|refusal| (call.id, refusal))?;
        Ok(region.finish(result))
    }

    fn finish(self, result: ExprId) -> Finished {
        Finished { result, operators: self.operators, miscompiles: self.miscompiles }
    }

    fn convert_all(&mut self, b: &mut Builder, root: ExprId) -> Result<ExprId, (ExprId, Refusal)> {
        let first_operand =
            |&id: &ExprId| b.op_call(id).filter(|call| call.op != DEQUANTIZE)?.args.first().copied();
        let upstream: IdSet = std::iter::successors(Some(root), first_operand).skip(1).collect();
        for node in post_order_where(b, &[root], &mut |id| is_inner(b, id)) {
            b.begin(if self.output.is_some() { "region" } else { "use_qat" }, &[node]);
            if let Some((integers, meaning)) =
                self.convert(b, node, upstream.contains(&node)).map_err(|refusal| (node, refusal))?
            {
                self.integers.insert(node, integers);
                self.meanings.insert(integers, meaning);
            }
        }
        Ok(self.integer_form(root))
    }

    fn integer_form(&self, node: ExprId) -> ExprId {
        self.integers.get(&node).copied().unwrap_or(node)
    }

    /// `None` for a constant.
    fn convert(
        &mut self,
        b: &mut Builder,
        node: ExprId,
        is_upstream: bool,
    ) -> Attempt<Option<(ExprId, Vec<Affine>)>> {
        let args: Vec<_> = b[node].children().into_iter().map(|child| self.integer_form(child)).collect();
        let meaning = |id: &ExprId, index: usize| {
            let found = self.meanings.get(id).and_then(|meaning| meaning.get(index)).copied();
            found.ok_or_else(|| Refusal::new("a tuple holds a float constant, not a dequantized one"))
        };
        Ok(Some(match (b.op_call(node), &b[node]) {
            (Some(call), _) if call.op == DEQUANTIZE => self.enter(b, &call)?,
            (Some(call), _) => {
                let rule = rule_for(call.op)
                    .ok_or_else(|| Refusal::new(format!("{} has no integer form", call.op)))?;
                self.operators.push(call.op.name);
                let (integers, meaning) = rule(
                    b,
                    &mut Site {
                        op: call.op,
                        args,
                        attrs: call.attrs,
                        node,
                        is_upstream,
                        output: self.output,
                        meanings: &self.meanings,
                        miscompiles: &mut self.miscompiles,
                    },
                )?;
                check_dtype(b, call.op.name, integers, &meaning)?;
                (integers, meaning)
            }
            (_, Expr::Tuple(_)) => {
                let fields = args.iter().map(|field| meaning(field, 0)).collect::<Attempt<_>>()?;
                (b.tuple(&args), fields)
            }
            (_, &Expr::Field { index, .. }) => (b.field(args[0], index), vec![meaning(&args[0], index)?]),
            _ => return Ok(None),
        }))
    }

    fn enter(&mut self, b: &mut Builder, dequantize: &OpCall) -> Converted {
        let integers = dequantize.args[0];
        let affine = Affine::of(b, dequantize, integers)?;
        if let Some(&[earlier]) = self.meanings.get(&integers).map(Vec::as_slice)
            && !earlier.is_near(b, affine)?
        {
            let note = "This tensor is dequantized twice, with different scales or zero points. As in TVM, these \
                        replace the earlier ones from here on, which can change the results.";
            self.miscompiles.push((dequantize.id, note.into()));
        }
        Ok((integers, vec![affine]))
    }

    fn requantize(&self, b: &mut Builder, value: ExprId, output: Affine) -> Attempt {
        let Some(&[affine]) = self.meanings.get(&value).map(Vec::as_slice) else {
            return Err(Refusal::new("it quantizes a constant"));
        };
        let affine = affine.folded(b)?;
        Ok(if affine.matches(b, output)? { value } else { affine.requantize(b, value, output)? })
    }

    /// A tuple gets a `qnn.dequantize` for each field.
    fn dequantize(&self, b: &mut Builder, value: ExprId, float: ExprId) -> Attempt {
        let meaning = &self.meanings[&value];
        let Type::Tuple(types) = b.ty(float)? else {
            let dtype = b.tensor_type(float)?.dtype;
            return Ok(meaning[0].dequantize(b, value, dtype)?);
        };
        let mut fields = Vec::new();
        for (index, (affine, ty)) in meaning.iter().zip(types.iter().filter_map(Type::as_tensor)).enumerate()
        {
            let field = b.field(value, index);
            fields.push(affine.dequantize(b, field, ty.dtype)?);
        }
        Ok(b.tuple(&fields))
    }
}

/// TVM tries to convert the arguments of a region's `qnn.quantize` like the rest of it, and fails on a call.
fn check_output_is_plain(b: &mut Builder, quantize: &OpCall) -> Attempt<()> {
    for (name, &arg) in ["scales", "zero points"].iter().zip(&quantize.args[1..]) {
        if !b[arg].is_atom() {
            let reason = format!(
                "the {name} are computed rather than constant: its qnn.quantize gets one from {}",
                b.describe(arg)
            );
            return Err(Refusal::new(reason).with_fix(folding_fix(b, arg)));
        }
    }
    Ok(())
}

/// Most `qnn` operators keep the dtype of their operands. TVM takes the result to have the output's all the same.
fn check_dtype(b: &Builder, op: &str, integers: ExprId, meaning: &[Affine]) -> Attempt<()> {
    match (b.ty(integers)?, meaning) {
        (Type::Tensor(ty), [affine]) if ty.dtype != affine.dtype => Err(Refusal::new(format!(
            "the integer form of {op} keeps the {} of its operands, but the region ends in {}",
            ty.dtype, affine.dtype
        ))),
        _ => Ok(()),
    }
}
