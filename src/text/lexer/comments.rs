//! White space and comments. Type comments are noted on the token before them, however they were damaged.

use super::{Lexer, METADATA, STAND_IN, Token, is_line_end, is_name_char, prefix_len, version_len};

/// What is left of `/*` after Markdown took it for emphasis, and the forms of TVM 0.5 and 0.6.
const OPENERS: [&str; 5] = ["/*", "//", "/_", "/", "#"];
const CLOSERS: [&str; 4] = ["*/", "_/", "*", "/"];

impl Lexer<'_> {
    pub(super) fn skip_trivia(&mut self, before: &mut Token) {
        while let Some(c) = self.rest().chars().next() {
            let len = match c {
                '/' | '#' => self.comment_len(before),
                _ if c.is_whitespace() || c == '\u{feff}' => c.len_utf8(),
                _ => 0,
            };
            if len == 0 {
                return;
            }
            self.at_line_start |= is_line_end(c);
            self.at += len;
        }
    }

    #[inline(never)]
    fn comment_len(&mut self, before: &mut Token) -> usize {
        let rest = self.rest();
        let opener = OPENERS.into_iter().find(|opener| rest.starts_with(opener)).unwrap_or_default();
        let body = rest[opener.len()..].trim_start();
        if body.starts_with("ty=") || body.starts_with("span=") {
            let body_start = rest.len() - body.len();
            if body.starts_with("ty=") && before.type_comment == 0 {
                before.type_comment = (self.at + body_start + "ty=".len()) as u32;
            }
            if opener == "/*"
                && let Some(len) = closed_len(body)
            {
                return body_start + len;
            }
            let len = body_start + damaged_len(body);
            self.damaged_comment.get_or_insert(self.at..self.at + len);
            return len;
        }
        before.stand_in |= opener == "/*" && body.starts_with(STAND_IN);
        match opener {
            "/*" => nested_len(rest),
            "#" if rest.starts_with(METADATA) || version_len(rest).is_some() => 0,
            "//" | "#" => prefix_len(rest, |c| !is_line_end(c)),
            _ => 0,
        }
    }
}

/// Up to the `*/`, unless another comment opens first.
fn closed_len(body: &str) -> Option<usize> {
    let bytes = body.as_bytes();
    let at = bytes.windows(2).position(|pair| matches!(pair, [b'*', b'/'] | [b'/', b'*']))?;
    (bytes[at] == b'*').then_some(at + 2)
}

/// An ordinary comment, which may hold others. The last one need not be closed.
fn nested_len(text: &str) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while at < text.len() {
        match text.as_bytes()[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] if depth == 1 => return at + 2,
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    text.len()
}

/// A type comment whose end cannot be trusted reaches as far as its type, its span and any remains of `*/`.
#[inline(never)]
fn damaged_len(body: &str) -> usize {
    let mut rest = body.strip_prefix("ty=").map_or(body, after_type);
    if let Some(span) = rest.trim_start().strip_prefix("span=") {
        rest = &span[prefix_len(span, |c| !c.is_whitespace())..];
    }
    let next = rest.trim_start();
    let opens_another = next.starts_with("/*") || next.starts_with("//") || next.starts_with("/ ty=");
    if let Some(closer) = CLOSERS.into_iter().find(|closer| !opens_another && next.starts_with(closer)) {
        rest = &next[closer.len()..];
    }
    body.len() - rest.len()
}

fn after_type(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let name_len = prefix_len(text, is_name_char);
        text = if &text[..name_len] == "fn" { text[name_len..].trim_start() } else { &text[name_len..] };
        while text.starts_with(['(', '[']) {
            text = after_brackets(text);
        }
        match text.trim_start().strip_prefix("->") {
            Some(result) => text = result,
            None => return text,
        }
    }
}

/// Stops early at what no type holds, in case the closing bracket is lost too.
fn after_brackets(text: &str) -> &str {
    let mut depth = 0usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth == 1 => return &text[at + 1..],
            b')' | b']' => depth -= 1,
            b';' | b'%' | b'`' | b'"' | b'\'' => return &text[at..],
            _ => {}
        }
    }
    ""
}
