//! What the `/* ty=… */` comments say.

use rustc_hash::FxHashMap;

use super::Parser;
use crate::ir::{ExprId, TensorType, Type};
use crate::text::lexer::{Kind, Lexer, Token};

/// A longer comment is read anew each time.
const LONGEST_KEY: usize = 400;

#[derive(Default)]
pub(super) struct Comments<'a> {
    /// In order of the nodes.
    pub by_node: Vec<(ExprId, Type)>,
    /// A model repeats a few types many times.
    by_text: FxHashMap<&'a [u8], Option<Type>>,
    /// The program does not depend on the comment being read, so nothing in it is noted or declared.
    pub is_peeking: bool,
}

impl Parser<'_> {
    /// The type in the comment after the last token, if there is one that can be read.
    pub(super) fn commented_type(&mut self) -> Option<Type> {
        let start = Some(self.previous().type_comment as usize).filter(|&start| start != 0)?;
        let tokens = comment_tokens(self.paste.text(), start);
        let outer = (std::mem::replace(&mut self.tokens, tokens), self.at, self.depth);
        let (errors, mistakes, type_params) = (self.errors.len(), self.mistakes, self.type_params.len());
        self.at = 0;
        let ty = self.ty().ok().filter(|_| self.mistakes == mistakes);
        (self.tokens, self.at, self.depth) = outer;
        self.errors.truncate(errors);
        self.mistakes = mistakes;
        self.type_params.truncate(type_params);
        ty.filter(|ty| !ty.contains(&|part| matches!(part, Type::Unknown(_))))
    }

    /// Like `commented_type`, but only for tensors and tuples of them, and without notes.
    pub(super) fn peek_comment(&mut self) -> Option<Type> {
        let start = Some(self.previous().type_comment as usize).filter(|&start| start != 0)?;
        let text = &self.paste.text().as_bytes()[start..];
        // The type ends before `*/` or `span=`.
        let end = text.windows(2).take(LONGEST_KEY).position(|pair| matches!(pair, b"*/" | b"n="));
        let key = end.map(|end| &text[..end]);
        if let Some(known) = key.and_then(|key| self.comments.by_text.get(key)) {
            return known.clone();
        }
        self.comments.is_peeking = true;
        let is_other = |part: &Type| !matches!(part, Type::Tensor(_) | Type::Tuple(_));
        let ty = self.commented_type().filter(|ty| !ty.contains(&is_other));
        self.comments.is_peeking = false;
        self.comments.by_text.extend(key.map(|key| (key, ty.clone())));
        ty
    }

    /// Records the comment after the last token for `id`, which must be the newest node.
    pub(super) fn keep_comment(&mut self, id: ExprId) -> bool {
        let comment = self.peek_comment();
        comment.map(|ty| self.comments.by_node.push((id, ty))).is_some()
    }

    /// The type that the text gives a tensor, in an annotation or a comment.
    pub(super) fn written_type(&self, id: ExprId) -> Option<TensorType> {
        let commented = || {
            let index = self.comments.by_node.binary_search_by_key(&id, |&(id, _)| id).ok()?;
            Some(&self.comments.by_node[index].1)
        };
        match self.arena.as_constant(id) {
            Some(tensor) => Some(TensorType::of(tensor)),
            None => self
                .arena
                .as_var(id)
                .and_then(|var| var.annotation.as_ref())
                .or_else(commented)?
                .as_tensor()
                .cloned(),
        }
    }
}

/// The tokens from `start` to the first that no type holds.
fn comment_tokens(text: &str, start: usize) -> Vec<Token> {
    let mut lexer = Lexer::new(text, start);
    let (mut tokens, mut depth) = (Vec::new(), 0);
    loop {
        let token = lexer.next();
        depth += token.depth_change();
        let ends = match token.kind {
            Kind::End | Kind::Local | Kind::Mark(b';' | b'/') => true,
            Kind::Mark(b'*' | b',') => depth == 0,
            _ => depth < 0,
        };
        if ends {
            tokens.push(Token { kind: Kind::End, ..token });
            return tokens;
        }
        // Inside brackets, a `>` is what is left of a rewrapped quote.
        if depth == 0 || !token.is(b'>') {
            tokens.push(token);
        }
    }
}
