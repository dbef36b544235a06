//! Where a name ends.
//!
//! TVM prints a variable's name as the frontend gave it, so `%x.0` may be a name or a field of `%x`, and
//! `%a/b:0` one name or a division. A declaration shows where its name ends; a use takes the longest name
//! declared so far.

use rustc_hash::FxHashSet;

use super::token::{Kind, is_name_char, prefix_len};

/// Looking further for the end of an odd name would make a long line without spaces quadratic.
const LONGEST_ODD_NAME: usize = 1000;

/// Whether the lexer reads `name` whole without quotes, wherever it stands.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && global_len(name) == name.len() && name.len() <= LONGEST_ODD_NAME
}

pub(super) fn global_len(text: &str) -> usize {
    let run = &text[..prefix_len(text, |c| is_name_char(c) || matches!(c, '.' | '/' | ':' | '-'))];
    run.trim_end_matches(|c| !is_name_char(c)).len()
}

#[derive(Default)]
pub(super) struct Names<'a> {
    /// The declared names that hold more than letters, digits and `_`.
    odd: FxHashSet<&'a str>,
    /// `fn` or `def` has been read, and the parameter list has not ended.
    in_signature: bool,
    open_parentheses: usize,
    after_keyword: bool,
}

impl<'a> Names<'a> {
    #[inline(never)]
    pub fn observe(&mut self, kind: Kind, text: &'a str) {
        self.after_keyword = kind == Kind::Word && matches!(text, "let" | "free_var");
        match kind {
            Kind::Word if !self.in_signature && matches!(text, "fn" | "def") => {
                (self.in_signature, self.open_parentheses) = (true, 0);
            }
            Kind::Mark(b'(') => self.open_parentheses += 1,
            Kind::Mark(b')') => {
                self.open_parentheses = self.open_parentheses.saturating_sub(1);
                self.in_signature &= self.open_parentheses > 0;
            }
            Kind::Local if !text[1..].chars().all(is_name_char) => {
                _ = self.odd.insert(text[1..].trim_matches('"'))
            }
            _ => {}
        }
    }

    /// The length of the variable's name that `text` starts with.
    #[inline(never)]
    pub fn local_len(&self, text: &str) -> usize {
        let plain = prefix_len(text, is_name_char);
        let ends_run =
            |&(at, c): &(usize, char)| at > LONGEST_ODD_NAME || c.is_whitespace() || ",(){}=%@\"".contains(c);
        let run_len = text[plain..].char_indices().find(ends_run).map_or(text.len(), |(at, _)| plain + at);
        let run = &text[..run_len];
        if run.len() == plain {
            return plain;
        }
        let in_pattern = run.ends_with(':');
        if self.in_signature || self.after_keyword || in_pattern {
            return declared_len(run).max(plain);
        }
        let mut ends = run.rmatch_indices(|c| !is_name_char(c)).map(|(at, _)| at);
        let is_declared = |len: &usize| self.odd.contains(&run[..*len]);
        Some(run.len()).filter(is_declared).or_else(|| ends.find(is_declared)).unwrap_or(plain)
    }
}

/// The name in a declaration, without the `:` and any type that follows it with no space.
fn declared_len(run: &str) -> usize {
    let run = run.split("/*").next().unwrap_or(run).trim_end_matches(';');
    match run.rsplit_once(':') {
        Some((name, "")) => name.len(),
        Some((name, ty)) if !name.ends_with(':') && ty.starts_with(char::is_alphabetic) => name.len(),
        _ => run.len(),
    }
}
