//! Types that TVM prints where arguments belong. They say nothing that inference does not find.

use super::Parser;
use crate::diagnostic::Result;
use crate::limits::NESTING;
use crate::tensor::DType;

impl Parser<'_> {
    /// For a while, TVM listed the types of a call's arguments after them. Takes one of those.
    pub(super) fn skip_type_argument(&mut self) -> Result<bool> {
        let (first, mut at) = (self.at, self.at);
        let is_dtype = |at| DType::from_name(self.text_at(at)).is_some();
        while self.token(at).is(b'(') && at - first < NESTING {
            at += 1;
        }
        // A lone dtype is more likely an attribute without its keyword.
        let is_tensor = |at: usize| self.text_at(at) == "Tensor" && self.token(at + 1).is(b'[');
        let is_type = is_tensor(at)
            || is_dtype(at) && (self.has_type_arguments || self.token(at + 1).is(b',') && is_tensor(at + 2));
        if is_type {
            self.has_type_arguments = true;
            self.ty()?;
            self.note("left out the types that an older TVM listed after the arguments of a call", first);
        }
        Ok(is_type)
    }

    /// TVM prints a constructor that is not called with the types of its fields: `Cons(A, List[A])`. Takes those.
    pub(super) fn skip_field_types(&mut self) -> Result<()> {
        let word = self.text_at(self.at + 1);
        let is_type = word == "Tensor"
            || DType::from_name(word).is_some()
            || self.type_names.contains(word)
            || self.module.type_defs.iter().flat_map(|def| &def.params).any(|param| **param == *word);
        if self.peek().is(b'(') && is_type && !self.constructors.contains_key(word) {
            self.advance();
            self.list(b')', Self::skip_item)?;
        }
        Ok(())
    }
}
