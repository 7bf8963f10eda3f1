//! The identity of a route.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A source and one of its endpoints, written `SOURCE.ENDPOINT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RouteId {
    source: Arc<str>,
    endpoint: Arc<str>,
}

impl RouteId {
    /// The route `endpoint` of `source`.
    pub fn new(source: &str, endpoint: &str) -> Self {
        Self { source: source.into(), endpoint: endpoint.into() }
    }

    /// Splits `SOURCE.ENDPOINT` at the first dot.
    pub fn parse(text: &str) -> Option<Self> {
        text.split_once('.').map(|(source, endpoint)| Self::new(source, endpoint))
    }

    /// The source's name.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The operation id, tool name or table name.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }
}

impl fmt::Display for RouteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.source, self.endpoint)
    }
}

impl Serialize for RouteId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RouteId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text).ok_or_else(|| de::Error::custom(format!("`{text}` is not a route: write `SOURCE.ENDPOINT`")))
    }
}
