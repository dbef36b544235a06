//! Values, errors and positions, to and from JavaScript.

use js_sys::{JSON, Reflect};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_wasm_bindgen::Serializer;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::api;
use crate::diagnostic::{self, Result, Severity, Span, error};
use crate::document::{self, Document};

/// Thrown as an `Error` named `RelayError`.
pub struct RelayError(api::Error);

pub type JsResult<T> = Result<T, RelayError>;

impl From<api::Error> for RelayError {
    fn from(error: api::Error) -> RelayError {
        RelayError(error)
    }
}

impl From<diagnostic::Diagnostic> for RelayError {
    fn from(cause: diagnostic::Diagnostic) -> RelayError {
        RelayError(api::Error::unplaced(cause))
    }
}

impl From<RelayError> for JsValue {
    fn from(RelayError(error): RelayError) -> JsValue {
        let describe = |api::Diagnostic { message, line, column }: &api::Diagnostic| serde_json::json!({ "message": message, "line": line, "column": column });
        let thrown = js_sys::Error::new(&error.to_string());
        thrown.set_name("RelayError");
        let diagnostics = Literal::from(&error.diagnostics().iter().map(describe).collect());
        // Setting a property of a fresh object cannot fail.
        let _ = Reflect::set(&thrown, &"diagnostics".into(), &diagnostics.0);
        thrown.into()
    }
}

/// `None` becomes `null`, and a map an object: give `T` tsify's `missing_as_null` and `hashmap_as_object`.
pub fn to_js<T: Serialize + Tsify>(value: &T) -> JsResult<Ts<T>> {
    let value = value.serialize(&Serializer::json_compatible()).map_err(describe_serde_error)?;
    Ok(Ts::new_unchecked(value))
}

pub fn list_to_js<T: Serialize + Tsify>(items: impl IntoIterator<Item = T>) -> JsResult<Vec<Ts<T>>> {
    items.into_iter().map(|item| to_js(&item)).collect()
}

pub fn from_js<T: DeserializeOwned>(value: impl Into<JsValue>) -> Result<T> {
    serde_wasm_bindgen::from_value(value.into()).map_err(describe_serde_error)
}

fn describe_serde_error(cause: serde_wasm_bindgen::Error) -> diagnostic::Diagnostic {
    error!("{}", cause.to_string().trim_start_matches("Error: "))
}

/// A JavaScript value that passes through serde as it is.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Literal(#[serde(with = "serde_wasm_bindgen::preserve")] pub JsValue);

impl Literal {
    /// By way of text, which refuses cycles and bounds the nesting.
    pub fn to_json(&self) -> Result<Json> {
        let text = JSON::stringify(&self.0).map_err(|_| error!("the value cannot be written as JSON"))?;
        text.as_string()
            .map_or(Ok(Json::Null), |text| serde_json::from_str(&text).map_err(|cause| error!("{cause}")))
    }
}

impl From<&Json> for Literal {
    fn from(json: &Json) -> Literal {
        Literal(JSON::parse(&json.to_string()).unwrap_or_default())
    }
}

/// `from`, `to` and `column` count UTF-16 units. `line` and `column` start at 1.
#[derive(Clone, Copy, Serialize, Tsify)]
pub struct Place {
    from: usize,
    to: usize,
    line: usize,
    column: usize,
}

impl Place {
    pub fn of(document: &Document, span: impl Into<Option<Span>>) -> Option<Place> {
        let document::Place { from, to, line, column } = document.place(span.into()?);
        Some(Place { from, to, line, column })
    }
}

#[derive(Clone, Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Diagnostic {
    #[tsify(type = r#""error" | "warning" | "note""#)]
    severity: &'static str,
    message: String,
    place: Option<Place>,
}

impl Diagnostic {
    pub fn new(document: &Document, cause: &diagnostic::Diagnostic) -> Diagnostic {
        let severity = match cause.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        Diagnostic { severity, message: cause.message.clone(), place: Place::of(document, cause.span) }
    }

    pub fn list(document: &Document, causes: &[diagnostic::Diagnostic]) -> Vec<Diagnostic> {
        causes.iter().map(|cause| Diagnostic::new(document, cause)).collect()
    }
}
