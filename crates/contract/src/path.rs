//! Paths to values inside a reply.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Property names from a root to a value, with array levels left out: `items.owner.login`.
///
/// In text, `\.` is a dot that belongs to a name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct FieldPath(Vec<String>);

impl FieldPath {
    /// Reads a dotted path. `tags[].name` and `tags.*.name` mean `tags.name`.
    pub fn parse(text: &str) -> Self {
        let mut steps = Vec::new();
        let mut step = String::new();
        for piece in text.trim().split('.') {
            match piece.strip_suffix('\\') {
                Some(before_dot) => step.extend([before_dot, "."]),
                None => {
                    step.push_str(piece.trim_end_matches("[*]").trim_end_matches("[]"));
                    steps.push(std::mem::take(&mut step));
                }
            }
        }
        steps.retain(|step| !step.is_empty() && step != "*");
        Self(steps)
    }

    /// The path of one property, whatever its name holds.
    pub fn property(name: &str) -> Self {
        Self(vec![name.to_owned()])
    }

    /// The property names, outermost first.
    pub fn steps(&self) -> &[String] {
        &self.0
    }

    /// The name, if this is a direct property of the root.
    pub fn as_property(&self) -> Option<&str> {
        match self.steps() {
            [name] => Some(name),
            _ => None,
        }
    }

    /// Whether this is the root itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// `inner`, starting where this path ends.
    pub fn join(&self, inner: &Self) -> Self {
        self.0.iter().chain(&inner.0).collect()
    }

    /// Whether this is `outer` or lies inside it.
    pub fn starts_with(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }

    /// This path as seen from `outer`.
    pub fn within(&self, outer: &Self) -> Option<Self> {
        self.0.strip_prefix(outer.steps()).map(Self::from_iter)
    }

    /// Whether one of the two paths contains the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// The value at this path; each array on the way gives an array of what its items hold.
    pub fn read(&self, root: &Value) -> Option<Value> {
        read(root, &self.0)
    }
}

fn read(value: &Value, steps: &[String]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value.clone()) };
    match value {
        Value::Object(properties) => read(properties.get(step)?, rest),
        Value::Array(items) => {
            let found: Vec<_> = items.iter().map(|item| read(item, steps)).collect();
            (items.is_empty() || found.iter().any(Option::is_some))
                .then(|| found.into_iter().map(Option::unwrap_or_default).collect())
        }
        Value::Null => Some(Value::Null),
        _ => None,
    }
}

impl<S: AsRef<str>> FromIterator<S> for FieldPath {
    fn from_iter<I: IntoIterator<Item = S>>(steps: I) -> Self {
        Self(steps.into_iter().map(|step| step.as_ref().to_owned()).collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|step| step.replace('.', "\\.")).collect::<Vec<_>>().join("."))
    }
}

impl From<String> for FieldPath {
    fn from(text: String) -> Self {
        Self::parse(&text)
    }
}

impl From<FieldPath> for String {
    fn from(path: FieldPath) -> Self {
        path.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn array_markers_are_left_out_and_escaped_dots_kept() {
        assert_eq!(FieldPath::parse("tags[].name").steps(), ["tags", "name"]);
        assert_eq!(FieldPath::parse(r"@odata\.count").steps(), ["@odata.count"]);
        assert_eq!(FieldPath::property("a.b").to_string(), r"a\.b");
    }

    #[test]
    fn reading_through_an_array_keeps_positions() {
        let reply = json!({"tags": [{"name": "a"}, {}]});
        assert_eq!(FieldPath::parse("tags.name").read(&reply), Some(json!(["a", null])));
        assert_eq!(FieldPath::parse("tags.colour").read(&reply), None);
    }
}
