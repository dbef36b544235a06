//! CanonicalizeCast: gives each elementwise user of a widening cast its own copy, so that the cast can fuse
//! with it and only the narrow tensor is stored.

use crate::diagnostic::Result;
use crate::ir::{ExprId, IdMap, IdSet};
use crate::ops::Fusion;
use crate::passes::PassDef;
use crate::rewrite::{Builder, Remark, map_functions, transform};

pub const PASS: PassDef =
    PassDef::new("CanonicalizeCast", |b, module, _| map_functions(b, module, &mut copy_casts))
        .summary("Gives each elementwise user of a widening `cast` its own copy, so that the two can fuse.");

/// A call, and the index of one of its arguments.
type Use = (ExprId, usize);

fn is_widening_cast(b: &Builder, id: ExprId) -> bool {
    let bits = |id| b.tensor_type(id).map(|ty| ty.dtype.bits()).ok();
    b.call_of(id, "cast").is_some_and(|cast| bits(cast.args[0]) < bits(id))
}

fn fuses_with_casts(b: &Builder, id: ExprId) -> bool {
    b.op_call(id).is_some_and(|call| call.op.fusion <= Fusion::Broadcast)
}

/// For each widening cast, the elementwise use that keeps it: the first that a depth-first walk comes back from.
fn first_uses(b: &Builder, root: ExprId) -> IdMap<Use> {
    let (mut first, mut entered) = (IdMap::default(), IdSet::default());
    let mut stack: Vec<(ExprId, Option<Use>)> = vec![(root, None)];
    while let Some(&(id, user)) = stack.last() {
        if entered.insert(id) {
            let counts = fuses_with_casts(b, id);
            stack.extend(
                b[id]
                    .children()
                    .into_iter()
                    .enumerate()
                    .rev()
                    .map(|(index, child)| (child, counts.then_some((id, index)))),
            );
            continue;
        }
        stack.pop();
        if let Some(user) = user.filter(|_| is_widening_cast(b, id)) {
            first.entry(id).or_insert(user);
        }
    }
    first
}

fn copy_casts(b: &mut Builder, root: ExprId) -> Result<ExprId> {
    let first = first_uses(b, root);
    transform(b, root, "copy cast", &mut |b, old, new, mapping| {
        let Some(call) = b.op_call(old).filter(|_| fuses_with_casts(b, old)) else { return Ok(new) };
        let needs_copy =
            |index: usize| first.get(&call.args[index]).is_some_and(|&keeper| keeper != (old, index));
        if !(0..call.args.len()).any(needs_copy) {
            return Ok(new);
        }
        let mut args: Vec<_> = call.args.iter().map(|&arg| mapping.get(arg)).collect();
        for (_, arg) in args.iter_mut().enumerate().filter(|&(index, _)| needs_copy(index)) {
            *arg = b.add(b[*arg].clone());
        }
        b.remark(Remark::applied(old, format!("Gave {} its own copy of a shared widening cast.", call.op)));
        b.call(call.op, &args, call.attrs)
    })
}
