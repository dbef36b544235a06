//! The flat form that the interpreter runs. Jumps only go forward; loops are tail calls.

use super::object::Object;
use crate::diagnostic::Span;
use crate::ir::{Attrs, ExprId, Name};
use crate::ops::Op;

/// A place in a routine's frame.
pub type Slot = usize;

#[derive(Clone)]
pub enum Operand {
    Slot(Slot),
    Fixed(Object),
}

pub enum SlotPattern {
    Wildcard,
    Bind(Slot),
    /// A constructor, or without one a tuple.
    Parts(Option<Name>, Vec<SlotPattern>),
}

impl SlotPattern {
    fn add_slots(&self, slots: &mut Vec<Slot>) {
        match self {
            SlotPattern::Wildcard => {}
            SlotPattern::Bind(slot) => slots.push(*slot),
            SlotPattern::Parts(_, parts) => parts.iter().for_each(|part| part.add_slots(slots)),
        }
    }
}

pub enum Action {
    Operator(Op, Attrs),
    Tuple,
    Field(usize),
    Closure(usize),
    /// The first operand is the callee.
    Call,
    TailCall,
    RefCreate,
    RefRead,
    RefWrite,
    Copy,
    Jump(usize),
    JumpUnless(usize),
    JumpUnlessMatches(SlotPattern, usize),
    Observe,
    Return,
    Fail(String),
}

pub struct Instruction {
    pub action: Action,
    pub operands: Vec<Operand>,
    pub result: Slot,
    /// Slots that no later instruction reads.
    pub release: Vec<Slot>,
    pub node: ExprId,
    pub span: Option<Span>,
}

#[derive(Default)]
pub struct Routine {
    pub instructions: Vec<Instruction>,
    /// Slot 0 holds the running closure, and the parameters follow.
    pub slot_count: usize,
    pub param_count: usize,
    pub capture_slots: Vec<Slot>,
}

impl Routine {
    /// Marks tail calls, and where each slot is read for the last time or written in vain.
    pub fn finish(&mut self) {
        let mut read_later = vec![false; self.slot_count];
        for index in (0..self.instructions.len()).rev() {
            let is_tail_call =
                matches!(self.instructions[index].action, Action::Call) && self.only_returns(index);
            let instruction = &mut self.instructions[index];
            if is_tail_call {
                instruction.action = Action::TailCall;
            }
            for operand in &instruction.operands {
                if let Operand::Slot(slot) = *operand
                    && !std::mem::replace(&mut read_later[slot], true)
                {
                    instruction.release.push(slot);
                }
            }
        }
        let is_unread = |slot: &Slot| !read_later[*slot];
        let mut written: Vec<Slot> = (0..=self.param_count).collect();
        for instruction in &mut self.instructions {
            instruction.release.extend(written.drain(..).filter(is_unread));
            written.push(instruction.result);
            if let Action::JumpUnlessMatches(pattern, _) = &instruction.action {
                pattern.add_slots(&mut written);
            }
        }
    }

    /// Whether all that happens after an instruction is that its result is returned.
    fn only_returns(&self, index: usize) -> bool {
        let (mut slot, mut next) = (self.instructions[index].result, index + 1);
        loop {
            let instruction = &self.instructions[next];
            let passes_it_on = matches!(instruction.operands[..], [Operand::Slot(read)] if read == slot);
            match instruction.action {
                Action::Jump(target) => next = target,
                Action::Copy if passes_it_on => (slot, next) = (instruction.result, next + 1),
                Action::Return => return passes_it_on,
                _ => return false,
            }
        }
    }
}
