//! `name=value` attributes, and references to `#[metadata]`.

use rustc_hash::FxHashSet;

use super::Parser;
use crate::diagnostic::{Result, Span, error};
use crate::ir::{AttrValue, Attrs};
use crate::tensor::DType;
use crate::text::lexer::{Kind, unquote};
use crate::text::literal::parse_attr;
use crate::text::reserved::CONSTANT;

#[derive(Clone)]
pub(super) struct Keyword<'a> {
    pub name: &'a str,
    pub value: AttrValue,
    pub span: Span,
}

impl<'a> Parser<'a> {
    pub(super) fn at_keyword(&self) -> bool {
        self.peek().kind == Kind::Word && self.token(self.at + 1).is(b'=')
    }

    pub(super) fn keyword(&mut self) -> Result<Keyword<'a>> {
        let first = self.at;
        let name = self.advance();
        self.advance();
        let value = self.attr_value()?;
        Ok(Keyword { name, value, span: self.span_from(first) })
    }

    pub(super) fn collect_keywords(&mut self, keywords: &[Keyword]) -> Attrs {
        let mut seen = FxHashSet::default();
        if let Some(repeated) = keywords.iter().find(|keyword| !seen.insert(keyword.name)) {
            self.report(error!("the attribute `{}` is given twice", repeated.name).at(repeated.span));
        }
        keywords.iter().map(|keyword| (keyword.name.to_owned().into(), keyword.value.clone())).collect()
    }

    pub(super) fn attr_value(&mut self) -> Result<AttrValue> {
        self.descend()?;
        let first = self.at;
        let value = match self.peek().kind {
            Kind::Str => unquote(self.advance()).into(),
            Kind::Mark(b'[') => {
                self.advance();
                self.list(b']', Self::attr_value)?.into()
            }
            Kind::Mark(b'(') => self.parenthesized_value()?,
            _ if self.at_literal() => {
                parse_attr(&self.literal()).map_err(|error| error.at(self.span_from(first)))?
            }
            Kind::Word => self.named_value()?,
            Kind::Mark(b'{' | b'?') | Kind::Global => self.object_dump()?,
            // Only `arange` has expressions for attributes, and they repeat its arguments.
            Kind::Local => self.advance().into(),
            _ => return Err(self.unexpected("a value")),
        };
        self.ascend(value)
    }

    /// `(nullptr)`, a cast as in `(int64)3`, or a Python tuple.
    fn parenthesized_value(&mut self) -> Result<AttrValue> {
        self.advance();
        if DType::from_name(self.word()).is_some() && self.token(self.at + 1).is(b')') {
            self.at += 2;
            return self.attr_value();
        }
        let mut items = self.list(b')', Self::attr_value)?;
        let is_bracketed = items.len() == 1 && !self.token(self.at - 2).is(b',');
        Ok(if is_bracketed { items.swap_remove(0) } else { items.into() })
    }

    fn named_value(&mut self) -> Result<AttrValue> {
        let is_applied = self.token(self.at + 1).is(b'(');
        match self.word() {
            "meta" => self.table_value(),
            "None" | "nullptr" | "null" => {
                self.advance();
                Ok(AttrValue::None)
            }
            cast if is_applied && DType::from_name(cast.trim_start_matches("T.")).is_some() => {
                self.advance();
                self.parenthesized_value()
            }
            _ if is_applied => self.object_dump(),
            _ => Ok(self.advance().into()),
        }
    }

    /// Such as `VirtualDevice(device_type=1, …)`, kept as text on one line.
    fn object_dump(&mut self) -> Result<AttrValue> {
        let first = self.at;
        self.skip_item()?;
        let mut dump = String::new();
        for at in first..self.at {
            if at > first && self.token(at).start > self.token(at - 1).end {
                dump.push(' ');
            }
            dump.push_str(self.text_at(at));
        }
        Ok(AttrValue::Raw(dump.into()))
    }

    /// Without a table, the reference itself is the value.
    fn table_value(&mut self) -> Result<AttrValue> {
        let first = self.at;
        let (key, index) = self.meta_reference()?;
        let reference = format!("meta[{key}][{index}]");
        match self.table.filter(|table| table.has(key)) {
            Some(table) => {
                table.value(key, index).map_err(|cause| cause.about(reference).at(self.span_from(first)))
            }
            // In the printed module, that index would name another constant.
            None if key == CONSTANT => Ok(AttrValue::Raw(format!("meta[Constant][{index}]").into())),
            None => Ok(AttrValue::Raw(reference.into())),
        }
    }

    pub(super) fn meta_reference(&mut self) -> Result<(&'a str, usize)> {
        self.advance();
        self.expect_mark(b'[')?;
        let key = self.expect(Kind::Word, "a key such as `relay.Constant`")?;
        self.expect_mark(b']')?;
        self.expect_mark(b'[')?;
        let index = self.index("an index")?;
        self.expect_mark(b']')?;
        Ok((key, index))
    }
}
