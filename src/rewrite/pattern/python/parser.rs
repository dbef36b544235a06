//! From tokens to statements. Indentation only decides where a block ends, so a fragment that was cut out
//! of a function reads as well as a whole file.

use super::lexer::{Kind, Token};
use super::syntax::{Form, Function, Statement, Term};
use crate::diagnostic::{Diagnostic, Result, Span, error};
use crate::ir::AttrValue;
use crate::limits;

pub fn statements<'a>(tokens: &[Token<'a>]) -> Result<Vec<Statement<'a>>> {
    Parser { tokens, position: 0, depth: 0 }.lines(0)
}

struct Parser<'t, 'a> {
    tokens: &'t [Token<'a>],
    position: usize,
    depth: usize,
}

const KEYWORDS: &[&str] = &[
    "and", "class", "def", "elif", "else", "for", "if", "in", "is", "lambda", "not", "or", "return", "try",
    "while", "with",
];

/// How tightly a binary operator binds. `not` is between `and` and the comparisons.
fn precedence(operator: &str) -> Option<u8> {
    match operator {
        "or" => Some(1),
        "and" => Some(2),
        "==" | "!=" | "is" | "in" | "not" => Some(COMPARISON),
        "|" => Some(4),
        "+" | "-" => Some(5),
        "*" | "/" => Some(6),
        _ => None,
    }
}

const COMPARISON: u8 = 3;

fn binary<'a>(operator: &'a str, left: Term<'a>, right: Term<'a>, at: Span) -> Term<'a> {
    Term { form: Form::Binary(operator, Box::new([left, right])), at }
}

impl<'t, 'a> Parser<'t, 'a> {
    fn peek(&self) -> &'t Token<'a> {
        &self.tokens[self.position.min(self.tokens.len() - 1)]
    }

    /// The next word, or "" before any other token.
    fn word(&self) -> &'a str {
        if let Kind::Word(word) = self.peek().kind { word } else { "" }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = match self.peek().kind {
            Kind::Word(word) => format!("`{word}`"),
            Kind::Int(_) | Kind::Float(_) => "a number".into(),
            Kind::Str(_) => "a string".into(),
            Kind::Break | Kind::End => "the end of the line".into(),
        };
        error!("expected {wanted}, found {found}").at(self.peek().at)
    }

    fn name(&mut self) -> Result<&'a str> {
        let word = self.word();
        if !word.starts_with(|c: char| c.is_alphabetic() || c == '_') || KEYWORDS.contains(&word) {
            return Err(self.unexpected("a name"));
        }
        self.position += 1;
        Ok(word)
    }

    fn at_break(&self) -> bool {
        matches!(self.peek().kind, Kind::Break | Kind::End)
    }

    /// Counts one more level of the tree; the enclosing `term` or `lines` restores the count.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::PATTERN_NESTING {
            return Err(
                error!("this is nested more than {} levels deep", limits::PATTERN_NESTING).at(self.peek().at)
            );
        }
        Ok(())
    }

    /// The statements that follow, as long as they are indented by at least `indent`.
    fn lines(&mut self, indent: usize) -> Result<Vec<Statement<'a>>> {
        let mut statements = Vec::new();
        let depth = self.depth;
        loop {
            while self.peek().kind == Kind::Break {
                self.position += 1;
            }
            if self.peek().kind == Kind::End || self.peek().indent < indent {
                return Ok(statements);
            }
            self.deepen()?;
            statements.extend(self.statement()?);
            self.depth = depth;
        }
    }

    /// What follows the `:` of a header that is indented by `indent`.
    fn block(&mut self, indent: usize) -> Result<Vec<Statement<'a>>> {
        self.expect(":")?;
        let mut statements = Vec::new();
        if !self.at_break() {
            statements.extend(self.simple_statement()?);
        }
        statements.extend(self.lines(indent + 1)?);
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Option<Statement<'a>>> {
        let indent = self.peek().indent;
        if self.eat("def") {
            Ok(Some(Statement::Def(self.name()?, self.definition(indent))))
        } else if self.eat("class") {
            // A `DFPatternCallback` builds its pattern in `__init__`, so its methods count as plain functions.
            self.skip_statement();
            Ok(None)
        } else if self.eat("if") {
            self.conditional(indent).map(Some)
        } else if self.eat("for") {
            let (target, items) = self.loop_header()?;
            Ok(Some(Statement::For(target, items, self.block(indent)?)))
        } else {
            self.simple_statement()
        }
    }

    /// A paste often holds checks and callbacks in any Python, so a fault counts only if the function is called.
    fn definition(&mut self, indent: usize) -> Function<'a> {
        let mut params = Vec::new();
        let body = self.expect("(").and_then(|()| {
            params = self.params(")")?;
            if self.eat("->") {
                self.term()?;
            }
            self.block(indent)
        });
        let body = body.unwrap_or_else(|fault| {
            self.skip_statement();
            while self.peek().kind == Kind::Break || self.peek().indent > indent {
                self.position += 1;
            }
            vec![Statement::Unreadable(fault)]
        });
        Function { params, body }
    }

    fn skip_statement(&mut self) {
        while !self.at_break() {
            self.position += 1;
        }
    }

    fn conditional(&mut self, indent: usize) -> Result<Statement<'a>> {
        self.deepen()?;
        let (condition, then) = (self.term()?, self.block(indent)?);
        let continues = self.peek().indent == indent;
        let otherwise = if continues && self.eat("elif") {
            vec![self.conditional(indent)?]
        } else if continues && self.eat("else") {
            self.block(indent)?
        } else {
            Vec::new()
        };
        Ok(Statement::If(condition, then, otherwise))
    }

    fn loop_header(&mut self) -> Result<(Term<'a>, Term<'a>)> {
        let target = self.sequence(&|parser| parser.postfix())?;
        self.expect("in")?;
        Ok((target, self.operation(1)?))
    }

    fn simple_statement(&mut self) -> Result<Option<Statement<'a>>> {
        if matches!(self.word(), "import" | "from" | "@" | "pass" | "assert" | "super") {
            self.skip_statement();
            return Ok(None);
        }
        let returns = self.eat("return");
        let first = self.sequence(&Self::term)?;
        let (operator, at) = (self.word(), self.peek().at);
        let statement = if returns {
            Statement::Return(first)
        } else if self.eat("=") {
            let (mut targets, mut value) = (vec![first], self.sequence(&Self::term)?);
            while self.eat("=") {
                targets.push(std::mem::replace(&mut value, self.sequence(&Self::term)?));
            }
            Statement::Assign(targets, value)
        } else if self.eat("|=") || self.eat("+=") {
            Statement::Assign(vec![first.clone()], binary(&operator[..1], first, self.term()?, at))
        } else {
            Statement::Term(first)
        };
        if self.at_break() { Ok(Some(statement)) } else { Err(self.unexpected("the end of the line")) }
    }

    /// One item, or a tuple of them without brackets.
    fn sequence(&mut self, item: &dyn Fn(&mut Self) -> Result<Term<'a>>) -> Result<Term<'a>> {
        let first = item(self)?;
        if self.word() != "," {
            return Ok(first);
        }
        let (at, mut items) = (first.at, vec![first]);
        while self.eat(",") && !self.at_break() {
            items.push(item(self)?);
        }
        Ok(Term { form: Form::List(items), at })
    }

    /// Reads items and their commas, up to and with `close`.
    fn until(&mut self, close: &str, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") && self.word() != close {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(())
    }

    fn params(&mut self, close: &str) -> Result<Vec<(&'a str, Option<Term<'a>>)>> {
        let mut params = Vec::new();
        self.until(close, &mut |parser| {
            let name = parser.name()?;
            if close == ")" && parser.eat(":") {
                parser.term()?;
            }
            let default = if parser.eat("=") { Some(parser.term()?) } else { None };
            params.extend((name != "self").then_some((name, default)));
            Ok(())
        })?;
        Ok(params)
    }

    fn term(&mut self) -> Result<Term<'a>> {
        let (depth, at) = (self.depth, self.peek().at);
        self.deepen()?;
        let mut term = if self.eat("lambda") {
            let params = self.params(":")?;
            Term { form: Form::Lambda(Function { params, body: vec![Statement::Return(self.term()?)] }), at }
        } else if self.eat("*") {
            Term { form: Form::Spread(Box::new(self.term()?)), at }
        } else {
            self.operation(1)?
        };
        if self.eat("if") {
            let condition = self.operation(1)?;
            self.expect("else")?;
            term = Term { form: Form::Choice(Box::new([term, condition, self.term()?])), at };
        }
        self.depth = depth;
        Ok(term)
    }

    /// Operators that bind at least as tightly as `loosest`.
    fn operation(&mut self, loosest: u8) -> Result<Term<'a>> {
        let (depth, at) = (self.depth, self.peek().at);
        let mut left = if self.eat("not") {
            self.deepen()?;
            Term { form: Form::Not(Box::new(self.operation(COMPARISON)?)), at }
        } else {
            self.postfix()?
        };
        while let Some(level) = precedence(self.word()).filter(|&level| level >= loosest) {
            self.deepen()?;
            let (word, at) = (self.word(), self.peek().at);
            self.position += 1;
            let (operator, negated) = match word {
                "is" => ("==", self.eat("not")),
                "!=" => ("==", true),
                "not" => self.expect("in").map(|()| ("in", true))?,
                _ => (word, false),
            };
            left = binary(operator, left, self.operation(level + 1)?, at);
            if negated {
                left = Term { form: Form::Not(Box::new(left)), at };
            }
        }
        self.depth = depth;
        Ok(left)
    }

    fn postfix(&mut self) -> Result<Term<'a>> {
        let depth = self.depth;
        let mut term = self.atom()?;
        while matches!(self.word(), "." | "(" | "[") {
            self.deepen()?;
            let at = term.at;
            term = if self.eat(".") {
                let at = self.peek().at;
                Term { form: Form::Member(Box::new(term), self.name()?), at }
            } else if self.eat("(") {
                Term { form: Form::Call(Box::new(term), self.arguments()?), at }
            } else {
                self.position += 1;
                binary("[", term, self.bracketed("]", true)?, at)
            };
        }
        self.depth = depth;
        Ok(term)
    }

    fn arguments(&mut self) -> Result<Vec<(Option<&'a str>, Term<'a>)>> {
        let mut args = Vec::new();
        self.until(")", &mut |parser| {
            let has_keyword =
                parser.tokens.get(parser.position + 1).is_some_and(|next| next.kind == Kind::Word("="));
            let keyword = if has_keyword { Some(parser.name()?) } else { None };
            parser.position += usize::from(has_keyword);
            args.push((keyword, parser.term()?));
            Ok(())
        })?;
        Ok(args)
    }

    fn atom(&mut self) -> Result<Term<'a>> {
        let at = self.peek().at;
        let negative = self.eat("-");
        let start = self.position;
        self.position += 1;
        let form = match &self.tokens[start.min(self.tokens.len() - 1)].kind {
            &Kind::Int(value) => Form::Literal(if negative { -value } else { value }.into()),
            &Kind::Float(value) => Form::Literal(if negative { -value } else { value }.into()),
            _ if negative => return Err(error!("only a number can be negated").at(at)),
            Kind::Str(text) => Form::Literal(text.as_str().into()),
            Kind::Word("f") if matches!(self.peek().kind, Kind::Str(_)) => {
                return Err(error!("f-strings are not read here; join strings with `+`").at(at));
            }
            Kind::Word("None") => Form::Literal(AttrValue::None),
            &Kind::Word(word @ ("True" | "False")) => Form::Literal((word == "True").into()),
            Kind::Word("(") => return self.bracketed(")", true),
            Kind::Word("[") => return self.bracketed("]", false),
            Kind::Word("{") => self.dict()?,
            _ => {
                self.position = start;
                Form::Name(self.name().map_err(|_| self.unexpected("a pattern or a value"))?)
            }
        };
        Ok(Term { form, at })
    }

    /// A list, a tuple or a comprehension. If `groups`, one item without a comma is just that item.
    fn bracketed(&mut self, close: &str, groups: bool) -> Result<Term<'a>> {
        let at = self.peek().at;
        let mut items = Vec::new();
        if self.word() != close {
            let first = self.term()?;
            if self.eat("for") {
                self.deepen()?;
                let (target, items) = self.loop_header()?;
                self.expect(close)?;
                return Ok(Term { form: Form::Comprehension(Box::new([first, target, items])), at });
            } else if groups && self.eat(close) {
                return Ok(first);
            } else if self.word() != close {
                self.expect(",")?;
            }
            items.push(first);
        }
        self.until(close, &mut |parser| parser.term().map(|item| items.push(item)))?;
        Ok(Term { form: Form::List(items), at })
    }

    fn dict(&mut self) -> Result<Form<'a>> {
        let mut entries = Vec::new();
        self.until("}", &mut |parser| {
            let key = parser.term()?;
            parser.expect(":")?;
            entries.push((key, parser.term()?));
            Ok(())
        })?;
        Ok(Form::Dict(entries))
    }
}
