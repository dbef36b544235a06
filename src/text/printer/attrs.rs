//! Writes the attributes of calls and functions.

use super::Printer;
use crate::ir::{AttrValue, Attrs, Call, Callee};
use crate::text::literal::float_text;
use crate::text::{ARANGE_ATTRS, INDEX_DTYPE, UNREAD_ATTRS};

impl Printer<'_> {
    pub(super) fn call_attrs(&mut self, call: &Call) {
        let Callee::Op(op) = call.callee else {
            return self.keywords(&call.attrs);
        };
        if self.for_tvm && op.attrs_need_meta {
            self.separate();
            let entry = self.table.attrs(op, &call.attrs);
            return self.put(&entry);
        }
        if op.name == "arange" {
            self.arange_attrs(call);
        }
        for attr in op.attrs.iter().filter(|attr| attr.name != INDEX_DTYPE) {
            if let Some(value) = call.attrs.find(attr.name).filter(|value| attr.is_printed(value)) {
                self.keyword(attr.name, value);
            }
        }
    }

    fn arange_attrs(&mut self, call: &Call) {
        for (name, &arg) in ARANGE_ATTRS.iter().zip(&*call.args) {
            if self.arena.as_constant(arg).is_some() {
                let entry = self.table_entry(arg);
                self.show(&format_args!(", {name}={entry}"));
            } else if self.for_tvm {
                self.show(&format_args!(", {name}="));
                self.operand(arg);
            }
        }
    }

    pub(super) fn keywords(&mut self, attrs: &Attrs) {
        attrs.iter().for_each(|(name, value)| self.keyword(name, value));
    }

    fn keyword(&mut self, name: &str, value: &AttrValue) {
        self.separate();
        if name == UNREAD_ATTRS {
            return self.show(value);
        }
        self.put(name);
        self.put("=");
        self.value(value);
    }

    fn value(&mut self, value: &AttrValue) {
        match value {
            AttrValue::Float(value) => self.put(&(float_text(*value) + "f")),
            AttrValue::Int(wide) if self.for_tvm && i32::try_from(*wide).is_err() => {
                self.show(&format_args!("{wide}i64"))
            }
            AttrValue::List(items) => {
                self.put("[");
                for item in items.iter() {
                    self.separate();
                    self.value(item);
                }
                self.put("]");
            }
            AttrValue::Raw(dump) if self.for_tvm && dump.starts_with("VirtualDevice(") => {
                let entry = self.table.device(dump);
                self.put(&entry);
            }
            AttrValue::Raw(dump) if self.for_tvm => self.show(&AttrValue::from(dump.replace('"', "'"))),
            _ => self.show(value),
        }
    }
}
