//! Looking at tokens and taking them.

use super::{CUT_OFF, Parser};
use crate::diagnostic::{Diagnostic, Result, Span, error};
use crate::ir::Name;
use crate::text::lexer::{Kind, Token, unquote};

impl<'a> Parser<'a> {
    /// Past the end, this is the `End` token.
    pub(super) fn token(&self, index: usize) -> Token {
        self.tokens[index.min(self.tokens.len() - 1)]
    }

    pub(super) fn peek(&self) -> Token {
        self.token(self.at)
    }

    pub(super) fn previous(&self) -> Token {
        self.token(self.at.saturating_sub(1))
    }

    pub(super) fn text_at(&self, index: usize) -> &'a str {
        &self.paste.text()[self.token(index).range()]
    }

    /// The text of the next token.
    pub(super) fn word(&self) -> &'a str {
        self.text_at(self.at)
    }

    pub(super) fn advance(&mut self) -> &'a str {
        let text = self.word();
        self.at += usize::from(self.peek().kind != Kind::End);
        text
    }

    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek().kind == kind;
        self.at += usize::from(found);
        found
    }

    pub(super) fn eat_mark(&mut self, mark: u8) -> bool {
        self.eat(Kind::Mark(mark))
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(Kind::Word)
    }

    pub(super) fn expect(&mut self, kind: Kind, wanted: &str) -> Result<&'a str> {
        if self.peek().kind == kind { Ok(self.advance()) } else { Err(self.unexpected(wanted)) }
    }

    pub(super) fn expect_mark(&mut self, mark: u8) -> Result<()> {
        if self.eat_mark(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", mark as char))) }
    }

    /// Takes a `%name` or `@name`.
    pub(super) fn name(&mut self, kind: Kind) -> Result<Name> {
        let wanted = if kind == Kind::Local { "a variable such as `%x`" } else { "a name such as `@main`" };
        // TVM marks a variable that is bound for the second time, but not its uses.
        self.expect(kind, wanted)
            .map(|name| without_sigil(name.strip_suffix("-malformed-ir").unwrap_or(name)))
    }

    /// A number as an index.
    pub(super) fn index(&mut self, wanted: &str) -> Result<usize> {
        let index = self.word().parse().map_err(|_| self.unexpected(wanted))?;
        self.advance();
        Ok(index)
    }

    /// Whether a list that `close` ends has another item. Call it before each; it takes commas and `close`.
    pub(super) fn has_item(&mut self, close: u8, is_first: bool) -> Result<bool> {
        if !is_first && !self.eat_mark(b',') && !self.peek().is(close) {
            return Err(self.unexpected(&format!("`,` or `{}`", close as char)));
        }
        Ok(!self.eat_mark(close))
    }

    /// The items of a list whose opening bracket has been taken.
    pub(super) fn list<T>(&mut self, close: u8, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while self.has_item(close, items.is_empty())? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Takes tokens up to the `,` or closing bracket that ends an item of a list.
    pub(super) fn skip_item(&mut self) -> Result<()> {
        let mut depth = 0;
        while depth > 0 || !self.peek().is(b',') && self.peek().depth_change() >= 0 {
            if self.peek().kind == Kind::End {
                return Err(self.unexpected("a closing bracket"));
            }
            depth += self.peek().depth_change();
            self.advance();
        }
        Ok(())
    }

    pub(super) fn here(&self) -> Span {
        self.paste.span(self.peek().range())
    }

    /// From the token at `first` to the last one taken.
    pub(super) fn span_from(&self, first: usize) -> Span {
        let first = self.token(first);
        self.paste.span(first.start as usize..first.end.max(self.previous().end) as usize)
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Diagnostic {
        const SHOWN_CHARS: usize = 40;
        let found: String = self.word().chars().take(SHOWN_CHARS).collect();
        let error = match self.peek().kind {
            _ if self.is_at_cut() => return self.cut_off(wanted),
            Kind::Ellipsis => {
                error!("part of the program is cut off: `{found}` stands where {wanted} belongs")
            }
            Kind::Mark(b'{')
                if self.token(self.at + 1).kind == Kind::Word && self.token(self.at + 2).is(b'}') =>
            {
                error!(
                    "`{{{}}}` is a placeholder of a Python string; put its value in its place",
                    self.text_at(self.at + 1)
                )
            }
            Kind::Unknown if found.starts_with(['"', '\'']) => {
                error!("this string is not closed, or is cut off")
            }
            Kind::Unknown if !found.is_ascii() || found.starts_with(char::is_control) => {
                let code = found.chars().next().map_or(0, u32::from);
                error!("expected {wanted}, found the character `{}` (U+{code:04X})", found.escape_debug())
            }
            _ => error!("expected {wanted}, found `{found}`"),
        };
        error.at(self.here())
    }

    /// Whether the text ends here, or with what may be the first half of a token.
    pub(super) fn is_at_cut(&self) -> bool {
        let is_open = || {
            self.peek().is(b'-') || self.tokens.iter().map(|token| token.depth_change()).sum::<isize>() > 0
        };
        self.peek().kind == Kind::End
            || self.token(self.at + 1).kind == Kind::End && !self.peek().is(b'}') && is_open()
    }

    /// The tokens at the end of the text that no space or bracket parts.
    pub(super) fn last_word(&self) -> Span {
        let is_joined = |pair: &&[Token]| {
            pair[0].end == pair[1].start && pair[0].depth_change() == 0 && !pair[0].is(b',')
        };
        let count = self.tokens.windows(2).rev().take_while(is_joined).count().max(1);
        self.span_from(self.tokens.len().saturating_sub(count + 1))
    }

    fn cut_off(&self, wanted: &str) -> Diagnostic {
        let last = self.token(self.tokens.len().saturating_sub(2));
        error!("{CUT_OFF}: it ends here, where {wanted} should follow").at(self.paste.span(last.range()))
    }
}

pub(super) fn without_sigil(token: &str) -> Name {
    let name = &token[1..];
    if name.starts_with('"') { unquote(name).into() } else { name.into() }
}
