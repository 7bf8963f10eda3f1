//! A JSON value that can be held as text until it is needed.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// An immutable JSON value. Clones share it, and it is serialised as one string of JSON text.
///
/// A parsed schema takes about ten times the memory of its text, and most of a large catalogue is never called.
#[derive(Clone)]
pub struct Json(Held);

#[derive(Clone)]
enum Held {
    Parsed(Arc<Value>),
    Packed(Arc<Packed>),
}

struct Packed {
    text: Box<str>,
    parsed: OnceLock<Box<Value>>,
}

impl Json {
    /// `text` must be what [`Json::text`] gave.
    pub(super) fn packed(text: impl Into<Box<str>>) -> Self {
        Self(Held::Packed(Arc::new(Packed { text: text.into(), parsed: OnceLock::new() })))
    }

    /// The value as compact JSON.
    pub fn text(&self) -> Cow<'_, str> {
        match &self.0 {
            Held::Parsed(value) => Cow::Owned(serde_json::to_string(value).unwrap_or_default()),
            Held::Packed(packed) => Cow::Borrowed(&packed.text),
        }
    }
}

impl Deref for Json {
    type Target = Value;

    fn deref(&self) -> &Value {
        match &self.0 {
            Held::Parsed(value) => value,
            Held::Packed(packed) => packed.parsed.get_or_init(|| Box::new(parse(&packed.text))),
        }
    }
}

/// The text was once a value, so its depth is already bounded. If it is damaged, it is the schema that nothing fits.
fn parse(text: &str) -> Value {
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    Value::deserialize(&mut reader).unwrap_or(Value::Bool(false))
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Arc::new(value).into()
    }
}

impl From<Arc<Value>> for Json {
    fn from(value: Arc<Value>) -> Self {
        Self(Held::Parsed(value))
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::packed)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}
