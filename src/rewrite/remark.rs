//! What a pass tells the user about its work.

use crate::ir::ExprId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RemarkKind {
    Applied,
    Missed,
    /// Neither: for instance, that TVM does something unwise here and so do we.
    Note,
    /// What the user must hear even without asking for remarks: the numbers change, or an option has no effect.
    Warning,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub kind: RemarkKind,
    /// Plain sentences, without a line number: that comes from `node`.
    pub message: String,
    /// The node that the remark is about, preferably one of the pass's input.
    pub node: Option<ExprId>,
    pub fix: Option<Fix>,
    /// Whether the pass has imitated a rewrite of TVM's that can change the program's results.
    pub is_miscompile: bool,
}

/// A change to the pipeline that would make the pass fire.
#[derive(Clone, Debug)]
pub struct Fix {
    /// An imperative for a button: "Run FoldConstant first".
    pub label: String,
    pub action: FixAction,
}

#[derive(Clone, Debug)]
pub enum FixAction {
    /// Inserts a pass, given in Python's spelling, before the one that made the remark.
    InsertBefore(String),
    /// Sets an option of the pass that made the remark.
    SetOption { name: &'static str, value: serde_json::Value },
}

impl Remark {
    pub fn applied(node: impl Into<Option<ExprId>>, message: impl Into<String>) -> Remark {
        Remark {
            kind: RemarkKind::Applied,
            message: message.into(),
            node: node.into(),
            fix: None,
            is_miscompile: false,
        }
    }

    pub fn missed(node: impl Into<Option<ExprId>>, message: impl Into<String>) -> Remark {
        Remark { kind: RemarkKind::Missed, ..Remark::applied(node, message) }
    }

    pub fn note(node: impl Into<Option<ExprId>>, message: impl Into<String>) -> Remark {
        Remark { kind: RemarkKind::Note, ..Remark::applied(node, message) }
    }

    pub fn warning(node: impl Into<Option<ExprId>>, message: impl Into<String>) -> Remark {
        Remark { kind: RemarkKind::Warning, ..Remark::applied(node, message) }
    }

    /// A warning that the pass does what TVM does here, although that can change the results.
    pub fn miscompile(node: impl Into<Option<ExprId>>, message: impl Into<String>) -> Remark {
        Remark { is_miscompile: true, ..Remark::warning(node, message) }
    }

    pub fn with_fix(self, fix: impl Into<Option<Fix>>) -> Remark {
        Remark { fix: fix.into(), ..self }
    }
}

impl RemarkKind {
    pub fn name(self) -> &'static str {
        match self {
            RemarkKind::Applied => "applied",
            RemarkKind::Missed => "missed",
            RemarkKind::Note => "note",
            RemarkKind::Warning => "warning",
        }
    }
}

impl Fix {
    pub fn run_first(pass: &str) -> Fix {
        Fix { label: format!("Run {pass} first"), action: FixAction::InsertBefore(pass.into()) }
    }

    pub fn set_option(
        label: impl Into<String>,
        name: &'static str,
        value: impl Into<serde_json::Value>,
    ) -> Fix {
        Fix { label: label.into(), action: FixAction::SetOption { name, value: value.into() } }
    }
}
