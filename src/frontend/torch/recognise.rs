//! Finds a graph in a text.

use crate::text::prefix_len;

/// Whether `source` is a graph. Of a text that holds Relay too, whichever comes first counts.
pub fn is_torchscript<'a>(source: &'a str) -> bool {
    // A graph starts early, and a Relay model can be large.
    const SEARCHED: usize = 1 << 16;
    let head = (0..=SEARCHED.min(source.len())).rev().find_map(|len| source.get(..len)).unwrap_or_default();
    let before = |head: &'a str, relay| head.split_once(relay).map_or(head, |(before, _)| before);
    find_start(["def @", "fn (%", "free_var %"].into_iter().fold(head, before)).is_some()
}

/// Where the first `graph(%name : ` of `text` is.
pub fn find_start(text: &str) -> Option<usize> {
    text.match_indices("graph(").map(|(at, _)| at).find(|&at| {
        let rest = text[at + "graph(".len()..].trim_start();
        starts_output(rest) || rest.starts_with("):")
    })
}

pub fn name_len(text: &str) -> usize {
    prefix_len(text, |c| c.is_alphanumeric() || matches!(c, '_' | '.' | '/' | '-'))
}

pub fn starts_output(text: &str) -> bool {
    text.strip_prefix('%').is_some_and(|name| {
        let rest = name[name_len(name)..].trim_start();
        name_len(name) > 0 && rest.starts_with(':') && !rest.starts_with("::")
    })
}
