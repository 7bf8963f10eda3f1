//! A JSON document that is parsed only where it is looked at. Most of a large API description is
//! examples and webhooks, which no route reaches.

use std::fmt;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// The outer levels of a document, with the text of what lies under them.
pub(crate) enum Lazy<'a> {
    Object(IndexMap<String, Lazy<'a>>),
    Unparsed(&'a RawValue),
    /// Where an object belongs and something else stands.
    Other,
}

impl<'a> Lazy<'a> {
    pub fn parse(json: &'a str) -> Result<Self, String> {
        let mut reader = serde_json::Deserializer::from_str(json);
        let outline = Levels(None).deserialize(&mut reader).and_then(|outline| reader.end().map(|()| outline));
        outline.map_err(|error| super::syntax(&error))
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        if let Self::Object(properties) = self { properties.get(name) } else { None }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &Self)> {
        if let Self::Object(properties) = self { Some(properties) } else { None }.into_iter().flatten()
    }

    pub fn to_value(&self) -> Result<Value, String> {
        match self {
            Self::Object(properties) => {
                properties.iter().map(|(name, inner)| Ok((name.clone(), inner.to_value()?))).collect()
            }
            Self::Unparsed(text) => serde_json::from_str(text.get()).map_err(|error| super::syntax(&error)),
            Self::Other => Ok(Value::Null),
        }
    }

    /// The value of a top-level property, or null.
    pub fn value_of(&self, name: &str) -> Value {
        self.get(name).and_then(|inner| inner.to_value().ok()).unwrap_or_default()
    }

    /// What a `$ref` within the document names.
    pub fn resolve(&self, reference: &str) -> Result<Value, String> {
        let dangling = || format!("`$ref` `{reference}` points at nothing");
        let pointer = reference
            .strip_prefix('#')
            .ok_or_else(|| format!("`$ref` `{reference}` is in a file that was not read"))?;
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        let (mut at, mut rest) = (self, &*pointer);
        while let (Self::Object(properties), Some(steps)) = (at, rest.strip_prefix('/')) {
            let (step, after) = steps.split_at(steps.find('/').unwrap_or(steps.len()));
            (at, rest) = (properties.get(&step.replace("~1", "/").replace("~0", "~")).ok_or_else(dangling)?, after);
        }
        let mut value = at.to_value()?;
        let refusal = value.get(super::bundle::REFUSED).and_then(Value::as_str).map(str::to_owned);
        refusal.map_or_else(|| value.pointer_mut(rest).map(Value::take).ok_or_else(dangling), Err)
    }
}

/// How many levels to take apart; `None` at the root, where it depends on the property.
struct Levels(Option<u8>);

impl<'de> DeserializeSeed<'de> for Levels {
    type Value = Lazy<'de>;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Lazy<'de>, D::Error> {
        if self.0 == Some(0) {
            serde::Deserialize::deserialize(reader).map(Lazy::Unparsed)
        } else {
            reader.deserialize_any(self)
        }
    }
}

impl<'de> Visitor<'de> for Levels {
    type Value = Lazy<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Lazy<'de>, A::Error> {
        let mut properties = IndexMap::new();
        while let Some(name) = entries.next_key::<String>()? {
            let levels = match (self.0, name.as_str()) {
                _ if name.starts_with("x-") && self.0 == Some(2) => 0,
                (Some(levels), _) => levels - 1,
                (None, "components") => 2,
                (None, "paths" | "definitions" | "parameters" | "responses" | super::bundle::FILES) => 1,
                (None, _) => 0,
            };
            properties.insert(name, entries.next_value_seed(Levels(Some(levels)))?);
        }
        Ok(Lazy::Object(properties))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Lazy<'de>, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Lazy::Other)
    }

    fn visit_str<E>(self, _: &str) -> Result<Lazy<'de>, E> {
        Ok(Lazy::Other)
    }

    fn visit_unit<E>(self) -> Result<Lazy<'de>, E> {
        Ok(Lazy::Other)
    }
}
