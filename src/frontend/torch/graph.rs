//! Reads the text of `print(traced.graph)`. Line breaks mean nothing, since mail moves them: whatever stands
//! between one node and the next is a scope or a source comment.

use std::ops::Range;

use super::declared::Declared;
use super::recognise::{name_len, starts_output};
use crate::diagnostic::{Diagnostic, Result, error};
use crate::text::{Paste, prefix_len};

pub struct Graph<'a> {
    pub range: Range<usize>,
    pub inputs: Vec<Output<'a>>,
    pub nodes: Vec<Node<'a>>,
    pub results: Vec<&'a str>,
    pub return_range: Range<usize>,
}

/// `%name : type`
pub struct Output<'a> {
    pub name: &'a str,
    pub ty: Declared<'a>,
    pub range: Range<usize>,
}

/// `%y : Float(4) = aten::relu[attribute](%x)`
pub struct Node<'a> {
    pub outputs: Vec<Output<'a>>,
    pub op: &'a str,
    /// What follows the first `=` in the square brackets.
    pub attribute: &'a str,
    pub args: Vec<&'a str>,
    pub range: Range<usize>,
}

/// `= prim::Print(…)`, a node without outputs.
fn starts_effect(text: &str) -> bool {
    text.strip_prefix("= ").is_some_and(|op| op[name_len(op)..].starts_with("::"))
}

/// `block0(%i : int):`, which starts the body of a `prim::Loop` or a branch of a `prim::If`.
fn starts_block(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("block") else { return false };
    let digits = prefix_len(rest, |c| c.is_ascii_digit());
    digits > 0 && rest[digits..].starts_with('(')
}

fn starts_return(text: &str) -> bool {
    let results = text.strip_prefix("return").and_then(|rest| rest.trim_start().strip_prefix('('));
    results.is_some_and(|results| results.trim_start().starts_with(['%', ')']))
}

pub fn read<'a>(paste: &'a Paste, start: usize) -> Result<Graph<'a>> {
    let mut reader = Reader { paste, text: paste.text(), at: start + "graph(".len() };
    let inputs = reader.outputs()?;
    reader.expect(")")?;
    let mut nodes = Vec::new();
    while !reader.skip_to_node()? {
        nodes.push(reader.node()?);
    }
    let return_start = reader.at;
    reader.expect("return")?;
    let results = reader.names()?;
    Ok(Graph { range: start..reader.at, inputs, nodes, results, return_range: return_start..reader.at })
}

struct Reader<'a> {
    paste: &'a Paste<'a>,
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// What is left, after any white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, len: usize) -> &'a str {
        self.at += len;
        &self.text[self.at - len..self.at]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    fn unexpected(&mut self, wanted: &str) -> Diagnostic {
        let end = self.text.trim_end().len();
        match self.rest().chars().next() {
            Some(found) => error!("expected {wanted}, found `{found}`")
                .at(self.paste.span(self.at..self.at + found.len_utf8())),
            None => error!("the graph is cut off: it ends here, where {wanted} should follow")
                .at(self.paste.span(end..end)),
        }
    }

    /// Moves to the next node, or to `return`, for which it gives true.
    fn skip_to_node(&mut self) -> Result<bool> {
        loop {
            let rest = self.rest();
            if starts_output(rest) || starts_effect(rest) || starts_return(rest) {
                return Ok(starts_return(rest));
            }
            if rest.is_empty() || rest.starts_with("graph(%") {
                let cause = error!("the graph is cut off: it has no `return`");
                return Err(cause.at(self.paste.span(self.at.min(self.text.trim_end().len())..self.at)));
            }
            if starts_block(rest) {
                // Its nodes are read as the graph's own, so that one error can list all that is unsupported.
                self.at += prefix_len(rest, |c| c != '(');
                self.skip_brackets()?;
            } else {
                self.at += prefix_len(rest, |c| !c.is_whitespace());
            }
        }
    }

    fn skip_brackets(&mut self) -> Result<()> {
        self.expect("(")?;
        self.balanced(|_| false)?;
        self.expect(")")
    }

    fn node(&mut self) -> Result<Node<'a>> {
        let start = self.at;
        let outputs = self.outputs()?;
        self.expect("=")?;
        let op_len = prefix_len(self.rest(), |c| c.is_alphanumeric() || matches!(c, '_' | ':' | '^' | '.'));
        if op_len == 0 {
            return Err(self.unexpected("an operator such as `aten::add`"));
        }
        let op = self.take(op_len);
        let mut attribute = "";
        if self.eat("[") {
            attribute = self.balanced(|_| false)?.split_once('=').map_or("", |(_, value)| value.trim());
            self.expect("]")?;
        }
        // `^Function(1, True)(%x)` calls Python, with its other arguments first.
        if op.starts_with('^') {
            self.skip_brackets()?;
        }
        let args = self.names()?;
        Ok(Node { outputs, op, attribute, args, range: start..self.at })
    }

    /// Before PyTorch 1.1, a graph's inputs had no commas between them.
    fn outputs(&mut self) -> Result<Vec<Output<'a>>> {
        let mut outputs = Vec::new();
        while self.rest().starts_with('%') {
            let start = self.at;
            let name = self.name()?;
            let range = start..self.at;
            self.expect(":")?;
            let ty = self.balanced(|byte| matches!(byte, b',' | b'=' | b'%'))?;
            let ty = Declared::read(ty.trim()).map_err(|cause| cause.at(self.paste.span(start..self.at)))?;
            outputs.push(Output { name, ty, range });
            self.eat(",");
        }
        Ok(outputs)
    }

    fn name(&mut self) -> Result<&'a str> {
        self.expect("%")?;
        Ok(self.take(name_len(&self.text[self.at..])))
    }

    /// `(%a, %b)`
    fn names(&mut self) -> Result<Vec<&'a str>> {
        self.expect("(")?;
        let mut names = Vec::new();
        while !self.eat(")") {
            names.push(self.name()?);
            self.eat(",");
        }
        Ok(names)
    }

    /// The text up to a bracket that it did not open, or up to a byte that `ends` it outside its brackets.
    fn balanced(&mut self, ends: fn(u8) -> bool) -> Result<&'a str> {
        let (mut depth, mut in_string) = (0usize, false);
        for (len, byte) in self.text[self.at..].bytes().enumerate() {
            match byte {
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'(' | b'[' => depth += 1,
                b')' | b']' if depth > 0 => depth -= 1,
                _ if depth == 0 && (matches!(byte, b')' | b']') || ends(byte)) => return Ok(self.take(len)),
                _ => {}
            }
        }
        self.at = self.text.len();
        Err(self.unexpected("the rest of the line"))
    }
}
