//! Comparing an operator with names that our own code spells. In a test, a name that no operator has fails at once.
//! Compare `op.name` with a name that a user wrote.

use super::{OpDef, find};

/// For a name in our own code, which would otherwise just never match if it were misspelt.
#[track_caller]
pub fn check_spelling(name: &str) {
    assert!(!cfg!(test) || find(name).is_some(), "our code names the unknown operator `{name}`");
}

impl PartialEq<str> for OpDef {
    #[track_caller]
    fn eq(&self, name: &str) -> bool {
        check_spelling(name);
        self.name == name
    }
}

impl OpDef {
    pub fn is_any(&self, names: &[&str]) -> bool {
        names.iter().copied().for_each(check_spelling);
        names.contains(&self.name)
    }

    /// Like `is_any`, for a long list whose names are set apart by spaces.
    pub fn is_among(&self, names: &str) -> bool {
        names.split(' ').for_each(check_spelling);
        names.split(' ').any(|name| name == self.name)
    }
}
