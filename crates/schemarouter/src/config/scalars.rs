//! Durations, rates and sizes as configuration spells them.

use std::time::Duration;

use schemarouter_runtime::Rate;
use schemars::JsonSchema;
use serde::Deserialize;

const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// `"10s"`, `"1.5m"` or `"2h 30m"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String")]
pub struct Span(pub Duration);

impl TryFrom<toml::Value> for Span {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Self, String> {
        let span =
            written.as_str().and_then(|text| humantime::parse_duration(text).ok()).filter(|span| *span <= LONGEST);
        span.map(Self).ok_or_else(|| {
            format!("{written} is not a duration of at most a year; write it with a unit, such as \"10s\" or \"500ms\"")
        })
    }
}

/// `"1/3s"` or `"100/min"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct RateLimit(pub Rate);

impl TryFrom<String> for RateLimit {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let parse = |(calls, per): (&str, &str)| {
            let per = humantime::parse_duration(per)
                .or_else(|_| humantime::parse_duration(&format!("1{}", per.trim())))
                .ok()?;
            Some(Rate {
                calls: calls.trim().parse().ok().filter(|calls| *calls > 0)?,
                per: Some(per).filter(|per| !per.is_zero() && *per <= LONGEST)?,
            })
        };
        written.split_once('/').and_then(parse).map(Self).ok_or_else(|| {
            format!("`{written}` is not a rate; write calls over a duration, such as \"1/3s\" or \"100/min\"")
        })
    }
}

/// A number of bytes, or `"10 MB"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "Either<u64>")]
pub(crate) struct Size(pub u64);

impl TryFrom<toml::Value> for Size {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Self, String> {
        let units = schemarouter_contract::Units::default();
        let with_unit = || units.quantity(&written.as_str()?.replace("KB", "kB"))?.value_in(&units.unit("B"))?.as_u64();
        let bytes = written.as_integer().and_then(|bytes| u64::try_from(bytes).ok()).or_else(with_unit);
        bytes
            .map(Self)
            .ok_or_else(|| format!("{written} is not a size; write a number of bytes, or something like \"10 MB\""))
    }
}

/// One value, or a list of them.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(with = "OneOrMore<T>", inline)]
pub(crate) struct Several<T>(pub Vec<T>);

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "it only describes `Several` to editors")]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for Several<T> {
    fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let items = match toml::Value::deserialize(reader)? {
            // An empty list would read as "no restriction", which is the opposite of what it says.
            toml::Value::Array(items) if items.is_empty() => {
                return Err(serde::de::Error::custom(
                    "an empty list matches nothing; name at least one, or remove the line",
                ));
            }
            toml::Value::Array(items) => items,
            one => vec![one],
        };
        items
            .into_iter()
            .map(|item| item.try_into().map_err(|error| serde::de::Error::custom(error.message())))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// A word by itself, or a table that says more.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum Either<T> {
    /// The short form.
    Word(#[schemars(extend("type" = ["string", "number", "boolean"]))] String),
    /// The long form.
    Table(T),
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for Either<T> {
    fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(reader)? {
            toml::Value::String(word) => Ok(Self::Word(word)),
            table @ toml::Value::Table(_) => {
                table.try_into().map(Self::Table).map_err(|error| serde::de::Error::custom(error.message()))
            }
            other => Ok(Self::Word(other.to_string())),
        }
    }
}
