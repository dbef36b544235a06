//! The kinds of token, and the characters that they are made of.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `%x` or `%0`.
    Local,
    /// `@main`.
    Global,
    /// A keyword, a type, or an operator with its namespace: `nn.conv2d`.
    Word,
    Number,
    Str,
    /// One ASCII punctuation mark.
    Mark(u8),
    /// A mark and `=`: `<=`, `>=`, `==` or `!=`.
    MarkEquals(u8),
    /// `->`
    Arrow,
    /// `=>`
    FatArrow,
    /// `...`, where someone left text out.
    Ellipsis,
    /// `#[version = "0.0.5"]`
    Version,
    /// `#[metadata]`
    Metadata,
    /// What ends Markdown's code or a Python string.
    Fence,
    Unknown,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    pub starts_line: bool,
    /// A `/* stand-in */` comment follows.
    pub stand_in: bool,
    /// Where the type begins in a `/* ty=… */` comment that follows, or 0.
    pub type_comment: u32,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is(self, mark: u8) -> bool {
        self.kind == Kind::Mark(mark)
    }

    /// 1 for an opening bracket of any kind, -1 for a closing one.
    pub fn depth_change(self) -> isize {
        match self.kind {
            Kind::Mark(b'(' | b'[' | b'{') => 1,
            Kind::Mark(b')' | b']' | b'}') => -1,
            _ => 0,
        }
    }
}

pub const METADATA: &str = "#[metadata]";
/// The comment that marks a made-up constant.
pub const STAND_IN: &str = "stand-in";

/// Letters, digits, `_`, and the combining marks of decomposed letters.
pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}')
}

/// The length of the start of `text` whose characters pass `test`.
pub fn prefix_len(text: &str, test: fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

pub fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub fn version_len(text: &str) -> Option<usize> {
    const LONGEST: usize = 40;
    let end = text.bytes().take(LONGEST).position(|byte| byte == b']')?;
    text.starts_with("#[version").then_some(end + 1)
}
