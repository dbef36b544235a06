//! What a paste says of its types besides its annotations, and where that is not so.

use crate::diagnostic::Diagnostic;
use crate::ir::{Arena, ExprId, IdSet, Type, Types};

const MOST_NOTES: usize = 5;

#[derive(Default)]
pub struct Hints {
    /// The types in `/* ty=… */` comments, in order of the nodes.
    pub comments: Vec<(ExprId, Type)>,
    /// The nodes for which a type may be assumed, if nothing settles it.
    pub untyped: Vec<ExprId>,
    /// The numbers that may be int64 or float64 though nothing says so, in order of the nodes.
    pub bare_numbers: Vec<(ExprId, f64)>,
}

impl Hints {
    pub(super) fn comment(&self, id: ExprId) -> Option<&Type> {
        Some(&self.comments[self.comments.binary_search_by_key(&id, |&(id, _)| id).ok()?].1)
    }
}

/// Whether one value can have both types.
pub fn agrees(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Tensor(a), Type::Tensor(b)) => a.may_equal(b),
        (Type::Tuple(a), Type::Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| agrees(a, b))
        }
        _ => a == b,
    }
}

/// A note where comments first part from the inferred types. Those that only follow from there are counted.
pub fn contradictions(arena: &Arena, types: &Types, hints: &Hints) -> Vec<Diagnostic> {
    let (mut wrong, mut notes) = (IdSet::default(), Vec::new());
    for (id, commented) in &hints.comments {
        let Some(inferred) = types.get(id).filter(|inferred| !agrees(inferred, commented)) else { continue };
        let follows = arena[*id].children().iter().any(|child| wrong.contains(child));
        wrong.insert(*id);
        if !follows && notes.len() < MOST_NOTES {
            let message =
                format!("{} is {inferred}, but its type comment says {commented}", arena.describe(*id));
            notes.push(Diagnostic::note(message).at(arena.span(*id)));
        }
    }
    let others = wrong.len() - notes.len();
    if let Some(last) = notes.last_mut().filter(|_| others > 0) {
        last.message += &format!("; {others} more {} too", if others == 1 { "differs" } else { "differ" });
    }
    notes
}
