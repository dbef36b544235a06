//! Looks for a type that suits the uses of a node, by trying likely ones on the calls that follow it.

use std::collections::BTreeSet;

use super::check::Checker;
use super::clues::{Clues, numbers_in, open_sizes};
use super::comments::{Hints, agrees};
use super::local::local_type;
use crate::diagnostic::Result;
use crate::ir::{Arena, Attrs, Call, Callee, Dim, Expr, ExprId, IdMap, Type, Types};
use crate::ops::{self, Fusion};
use crate::tensor::DType;

/// How many nodes after one are looked at.
const REACH: usize = 24;

/// Where no type suits all of those, the mistake may be theirs, so ever fewer are tried.
const REACHES: [usize; 3] = [REACH, 4, 0];

/// Nodes tried for one module. Past this, the types that are left stay unknown.
const STEPS: usize = 2_000_000;

const HIGHEST_RANK: usize = 6;

pub struct Search<'a> {
    hints: &'a Hints,
    users: IdMap<Vec<ExprId>>,
    steps_left: usize,
    /// How many nodes after a candidate are tried. With 0, only its users are, and their comments do not count.
    reach: usize,
}

impl<'a> Search<'a> {
    pub fn new(checker: &Checker, hints: &'a Hints) -> Search<'a> {
        let mut users: IdMap<Vec<ExprId>> = IdMap::default();
        for &id in &checker.order {
            if let expr @ (Expr::Call(_) | Expr::Tuple(_) | Expr::Field { .. }) = &checker.arena[id] {
                expr.children().into_iter().for_each(|child| users.entry(child).or_default().push(id));
            }
        }
        Search { hints, users, steps_left: STEPS, reach: REACH }
    }

    /// A constant needs data, and so a size for every axis.
    pub fn type_for(&mut self, checker: &mut Checker, node: ExprId, is_constant: bool) -> Option<Type> {
        if let Some(commented) = self.hints.comment(node) {
            return Some(commented.clone());
        }
        if self.steps_left == 0 {
            return None;
        }
        let clues = self.clues(checker, node);
        let mut candidates = self.evident_types(checker, node);
        let is_tuple = |&user: &ExprId| matches!(checker.arena[user], Expr::Tuple(_));
        let is_in_tuple = self.users_of(node).iter().any(is_tuple);
        let is_call = matches!(checker.arena[node], Expr::Call(_));
        if !is_call {
            candidates.extend(clues.likely_types(is_constant).map(Type::from));
            candidates.extend(clues.likely_tuples().into_iter().filter(|_| !is_in_tuple));
        }
        candidates.retain(|ty| !is_constant || ty.as_tensor().is_some() && !ty.is_dynamic());
        for reach in REACHES {
            self.reach = reach;
            let mut harmless = None;
            for candidate in &candidates {
                match self.trial(checker, node, candidate) {
                    Some(0) => harmless = harmless.or(Some(candidate)),
                    Some(_) => return Some(candidate.clone()),
                    None => {}
                }
            }
            // Where no use can be typed yet, one candidate is as good as another.
            let found = self
                .by_rank(checker, node, &clues, is_constant, 1)
                .or_else(|| harmless.cloned())
                .or_else(|| self.by_rank(checker, node, &clues, is_constant, 0));
            if found.is_some() {
                return found;
            }
        }
        None
    }

    fn users_of(&self, node: ExprId) -> &[ExprId] {
        self.users.get(&node).map_or(&[], |users| &users[..users.len().min(REACH)])
    }

    /// The type that a node has, or should have by its comment.
    fn expected(&self, checker: &mut Checker, id: ExprId) -> Option<Type> {
        checker.known(id).or_else(|| self.hints.comment(id).cloned())
    }

    fn clues(&self, checker: &mut Checker, node: ExprId) -> Clues {
        let (mut clues, mut queue) = (Clues::default(), BTreeSet::from_iter(self.users_of(node)));
        for _ in 0..REACH {
            let Some(&id) = queue.pop_first() else { break };
            let expr = &checker.arena[id];
            for child in expr.children().into_iter().take(REACH) {
                clues.operands.extend(self.expected(checker, child).and_then(|ty| ty.as_tensor().cloned()));
            }
            if let Expr::Call(call) = expr {
                clues.numbers.extend(call.attrs.iter().flat_map(|(_, value)| numbers_in(value)));
            }
            match self.expected(checker, id) {
                Some(ty) => clues
                    .results
                    .extend([&ty].into_iter().chain(ty.parts()).find_map(Type::as_tensor).cloned()),
                None => queue.extend(self.users_of(id)),
            }
        }
        clues
    }

    /// What the tuples around a node say of it, and for an opaque call what its operator and operands do.
    fn evident_types(&mut self, checker: &mut Checker, node: ExprId) -> Vec<Type> {
        let (arena, mut types, mut fields) = (checker.arena, Vec::new(), Vec::new());
        let mut part = None;
        if let Expr::Call(call) = &arena[node] {
            let operands: Vec<_> = call.args.iter().filter_map(|&arg| checker.known(arg)).collect();
            let first = operands.first().and_then(Type::as_tensor);
            match (call.attrs.find("indices_or_sections"), first) {
                // A `split`, whose parts have sizes that only the missing table knows.
                (Some(points), Some(first)) => {
                    let mut shape = first.shape.to_vec();
                    let axis = ops::normalize_axis(call.attrs.int("axis"), shape.len());
                    axis.into_iter().for_each(|axis| shape[axis] = Dim::Any);
                    part = Some(Type::tensor(first.dtype, shape));
                    fields = vec![part.clone(); points.as_list().map_or(1, <[_]>::len) + 1];
                }
                _ => {
                    // A lowered call has its operands in one tuple.
                    let first = operands.first().map(|first| first.parts().next().unwrap_or(first));
                    types.extend(
                        type_with_defaults(call, &operands).into_iter().flatten().chain(first.cloned()),
                    );
                }
            }
        }
        // Until 0.9, TVM gave fields no comment, so their own uses have to tell. A field's fields are not followed.
        let searches_fields = matches!(arena[node], Expr::Var(_));
        for user in self.users.get(&node).cloned().unwrap_or_default() {
            match (&arena[user], self.expected(checker, user)) {
                (Expr::Tuple(parts), Some(Type::Tuple(part_types))) => {
                    let position = parts.iter().position(|&part| part == node);
                    types.extend(position.and_then(|position| part_types.get(position)).cloned());
                }
                (&Expr::Field { index, .. }, ty) if index <= u16::MAX.into() => {
                    fields.resize(fields.len().max(index + 1), part.clone());
                    let known = ty.or(fields[index].take());
                    fields[index] =
                        known.or_else(|| searches_fields.then(|| self.type_for(checker, user, false))?);
                }
                _ => {}
            }
        }
        let or_scalar = |field: Option<Type>| field.unwrap_or_else(|| Type::tensor(DType::Float32, []));
        types.extend((!fields.is_empty()).then(|| Type::Tuple(fields.into_iter().map(or_scalar).collect())));
        types
    }

    /// How many nodes get a type if `node` has the type `ty`, or `None` if that leads to a mistake.
    fn trial(&mut self, checker: &mut Checker, node: ExprId, ty: &Type) -> Option<usize> {
        let mut types = Types::from_iter([(node, ty.clone())]);
        let (mut queue, mut typed) = (BTreeSet::from_iter(self.users_of(node).iter().copied()), 0);
        for _ in 0..self.reach.max(queue.len()) {
            let Some(id) = queue.pop_first() else { break };
            let expr = &checker.arena[id];
            for child in expr.children() {
                self.steps_left = self.steps_left.checked_sub(1)?;
                if !types.contains_key(&child) {
                    types.extend(self.expected(checker, child).map(|ty| (child, ty)));
                }
            }
            if let Expr::Call(call @ Call { callee: Callee::Opaque(..), .. }) = expr {
                let operands: Option<Vec<_>> = call.args.iter().map(|arg| types.get(arg).cloned()).collect();
                match operands.and_then(|operands| type_with_defaults(call, &operands)) {
                    Some(Ok(_)) => typed += 1,
                    Some(Err(_)) if self.reach > 0 => return None,
                    _ => {}
                }
                continue;
            }
            let result = local_type(checker.arena, &types, expr).ok()?;
            let Some(result) = result.or_else(|| type_with_open_operands(checker.arena, &types, expr)) else {
                continue;
            };
            typed += 1;
            match self.expected(checker, id) {
                _ if self.reach == 0 => {}
                Some(expected) if !agrees(&result, &expected) => return None,
                Some(_) => {}
                None => queue.extend(self.users_of(id)),
            }
            types.insert(id, result);
        }
        Some(typed)
    }

    /// Finds a rank and dtype that suit with every size open, and then a size for one axis after another.
    /// To suit, it must give `least_typed` nodes their types.
    fn by_rank(
        &mut self,
        checker: &mut Checker,
        node: ExprId,
        clues: &Clues,
        is_constant: bool,
        least_typed: usize,
    ) -> Option<Type> {
        let is_call = matches!(checker.arena[node], Expr::Call(_));
        for (rank, dtype) in
            (1..=HIGHEST_RANK).flat_map(|rank| clues.dtypes().map(move |dtype| (rank, dtype)))
        {
            let mut suits = |shape: &[Dim]| {
                self.trial(checker, node, &Type::tensor(dtype, shape))
                    .is_some_and(|typed| typed >= least_typed)
            };
            let mut shape = vec![Dim::Any; rank];
            if !suits(&shape) {
                continue;
            }
            // What an opaque call gives is not ours to choose.
            for axis in (0..rank).filter(|_| !is_call) {
                let size = clues.sizes(axis).find(|&size| {
                    shape[axis] = size.into();
                    suits(&shape)
                });
                shape[axis] = size.into();
            }
            if !is_constant || !shape.contains(&Dim::Any) {
                return Some(Type::tensor(dtype, shape));
            }
        }
        None
    }
}

/// The type of a node whose other operands are still to be chosen, if they turn out like the first known one.
fn type_with_open_operands(arena: &Arena, types: &Types, expr: &Expr) -> Option<Type> {
    let children = expr.children();
    let known = children.iter().find_map(|child| types.get(child)?.as_tensor())?;
    let broadcasts =
        matches!(expr, Expr::Call(Call { callee: Callee::Op(op), .. }) if op.fusion == Fusion::Broadcast);
    let type_of = |child: ExprId| match types.get(&child) {
        Some(ty) => Some(ty.clone()),
        None if broadcasts => arena.as_var(child).map(|_| known.clone().into()),
        None => Some(open_sizes(known.dtype, known.rank())),
    };
    let filled: Option<Types> = children.iter().map(|&child| Some((child, type_of(child)?))).collect();
    local_type(arena, &filled?, expr).ok()?
}

/// The type that an opaque call of a known operator would have if its attributes were the defaults.
fn type_with_defaults(call: &Call, operands: &[Type]) -> Option<Result<Type>> {
    let Callee::Opaque(name, _) = &call.callee else { return None };
    // A default axis says less than the first operand does: for some operators it means flattening.
    let op = ops::find(name).filter(|op| op.attr("axis").is_err())?;
    let mut operands = operands.to_vec();
    // An older TVM had the last scalars as attributes.
    operands.resize(op.args.len(), Type::tensor(DType::Float32, []));
    op.relate(&operands, &[], &op.complete_attrs(&Attrs::default()).ok()?)
        .map(|found| found.result)
        .transpose()
}
