//! Spells names so that they are distinct and read back.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::ir::{Arena, ExprId, Module};
use crate::text::lexer::is_plain_name;

/// Stock TVM reads these as keywords even after a `%`.
const TVM_KEYWORDS: &str = "def else extern fn free_var if inff let match ref ref_read ref_write type";

pub struct Names {
    /// Stock TVM reads only ASCII letters, digits and `_`.
    ascii_only: bool,
    /// Each variable name given out, with the last number tried after it.
    taken: FxHashMap<String, usize>,
    /// What comes before a dot in a name given out: `a` for `%a.0`.
    stems: FxHashSet<String>,
    temporaries: usize,
}

impl Names {
    pub fn new(ascii_only: bool) -> Names {
        Names { ascii_only, taken: FxHashMap::default(), stems: FxHashSet::default(), temporaries: 0 }
    }

    pub fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("%{}", self.temporaries - 1)
    }

    pub fn variable(&mut self, hint: &str) -> String {
        spell('%', &self.take(hint))
    }

    /// As in TVM, a name starts with a letter, and a second `%x` in the module becomes `%x1`.
    fn take(&mut self, hint: &str) -> String {
        let mut base = match self.ascii_only {
            true => hint.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
            false => hint.to_owned(),
        };
        if !base.starts_with(char::is_alphabetic) {
            base.insert(0, 'v');
        }
        if self.ascii_only && TVM_KEYWORDS.split(' ').any(|keyword| keyword == base) {
            base.push('_');
        }
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(base.clone()).or_default();
            *number += 1;
            name = format!("{base}{number}");
        }
        self.stems.extend(name.match_indices('.').map(|(at, _)| format!("%{}", &name[..at])));
        self.taken.insert(name.clone(), 0);
        name
    }

    /// Whether a field of this variable would read as another variable's name.
    pub fn is_stem(&self, spelling: &str) -> bool {
        self.stems.contains(spelling)
    }

    pub fn global(&self, name: &str) -> String {
        if !self.ascii_only {
            return spell('@', name);
        }
        let escape = |c: char| match c.is_ascii_alphanumeric() || c == '_' {
            true => c.to_string(),
            false => format!("_{:x}_", c as u32),
        };
        format!("@{}", name.chars().map(escape).collect::<String>())
    }
}

/// The name, without `%` or quotes, under which each parameter of the entry function is printed.
fn input_names(arena: &Arena, entry: ExprId, for_tvm: bool) -> Vec<String> {
    let mut names = Names::new(for_tvm);
    arena[entry].binders().into_iter().filter_map(|var| Some(names.take(&arena.as_var(var)?.name))).collect()
}

/// Each input that is printed under another name, with its own name and that one.
pub fn renamed_inputs<'a>(
    arena: &'a Arena,
    module: &Module,
    for_tvm: bool,
) -> Vec<(ExprId, &'a str, String)> {
    let Ok(entry) = module.entry() else { return Vec::new() };
    let inputs = arena[entry].binders().into_iter().zip(input_names(arena, entry, for_tvm));
    let named = inputs.filter_map(|(var, printed)| Some((var, &*arena.as_var(var)?.name, printed)));
    named.filter(|(_, name, printed)| name != printed).collect()
}

fn spell(sigil: char, name: &str) -> String {
    // `%a:b` would be read as a variable and its type.
    let has_type = name
        .rsplit_once(':')
        .is_some_and(|(start, end)| !start.ends_with(':') && end.starts_with(char::is_alphabetic));
    match is_plain_name(name) && !has_type {
        true => format!("{sigil}{name}"),
        false => format!("{sigil}{}", Value::from(name)),
    }
}
