//! Wording that remarks share.

/// "a", "a and b", "a, b and c"; a long list ends in "and 12 more".
pub fn list_in_words(items: &[impl AsRef<str>]) -> String {
    join(&items.iter().map(AsRef::as_ref).collect::<Vec<_>>(), "and")
}

/// "a, b or c"
pub fn choices_in_words(items: &[String]) -> String {
    join(&items.iter().map(String::as_str).collect::<Vec<_>>(), "or")
}

fn join(items: &[&str], conjunction: &str) -> String {
    const SHOWN: usize = 8;
    let mut shown: Vec<_> = items.iter().take(SHOWN + 1).map(|item| item.to_string()).collect();
    let last = match shown.pop() {
        Some(_) if items.len() > SHOWN + 1 => format!("{} more", items.len() - SHOWN),
        last => last.unwrap_or_default(),
    };
    if shown.is_empty() { last } else { format!("{} {conjunction} {last}", shown.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_and_shortens() {
        assert_eq!(list_in_words(&["a"]), "a");
        assert_eq!(list_in_words(&["a", "b", "c"]), "a, b and c");
        assert_eq!(list_in_words(&["a"; 20]), "a, a, a, a, a, a, a, a and 12 more");
    }
}
