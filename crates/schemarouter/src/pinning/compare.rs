//! What changed between two versions of a contract, and how much it matters.

use std::collections::HashSet;

use schemarouter_contract::{
    Contract, Direction, Fingerprint, JsonType, Route, Shape, display_as_serialized, exact, text,
};
use serde::Serialize;
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 24;

/// How much a change matters, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Every call that worked still does.
    Compatible,
    /// Some call or reader that worked may not.
    Breaking,
    /// It changes what a call can do, where it goes, or what a model is told.
    SecurityReview,
}

display_as_serialized!(Severity);

/// One change to a contract.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// Where, such as `output.data.band_gap`; empty for the route as a whole.
    pub path: String,
    /// How much it matters.
    pub severity: Severity,
    /// What happened.
    pub message: String,
}

impl Change {
    pub(super) fn new(path: &str, severity: Severity, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), severity, message: message.into() }
    }

    /// The changes from one contract to another.
    pub fn between(old: &Contract, new: &Contract) -> Vec<Self> {
        if old.fingerprint() == new.fingerprint() {
            Vec::new()
        } else {
            changes(&old.to_json_with(|_, _| Value::Null), old, new)
        }
    }
}

/// `facts` is the old contract as JSON, which has what a restored route does not.
pub(super) fn changes(facts: &Map<String, Value>, old: &Route, new: &Contract) -> Vec<Change> {
    let mut walk = Walk { changes: Vec::new(), seen: HashSet::new(), direction: Direction::Request };
    if old.id.endpoint() != new.id.endpoint() {
        walk.note("", Severity::Breaking, format!("it was renamed from `{}`", old.id.endpoint()));
    }
    let now = new.to_json_with(|_, _| Value::Null);
    let keys: indexmap::IndexSet<_> = facts.keys().chain(now.keys()).collect();
    for key in keys {
        let (before, after) = (facts.get(key).unwrap_or(&Value::Null), now.get(key).unwrap_or(&Value::Null));
        let severity = match key.as_str() {
            _ if Fingerprint::of(before) == Fingerprint::of(after) => continue,
            "route" | "source" | "endpoint" | "fingerprint" | "input_schema" | "output_schema" | "other_outputs" => {
                continue;
            }
            "target" if before["server"] == after["server"] && before.get("sends").is_some() => {
                walk.placements(&text::plain(&before["sends"]), &text::plain(&after["sends"]));
                continue;
            }
            "tags" | "license" | "source_type" => Severity::Compatible,
            "records" | "fields" | "inputs" | "ranges" | "projection" | "paging" | "filtering" | "requires"
            | "preconditions" | "output_when" => Severity::Breaking,
            _ => Severity::SecurityReview,
        };
        let brief = |value: &Value| text::clip(&value.get("server").unwrap_or(value).to_string(), 240).into_owned();
        walk.note(key, severity, format!("changed from {} to {}", brief(before), brief(after)));
    }
    let (before, after) = (old.input_schema(), new.input_schema());
    walk.shapes("input", before.shape(), after.shape(), 0);
    (walk.direction, walk.seen) = (Direction::Reply, HashSet::new());
    for (at, output) in old.outputs.iter().enumerate() {
        let path = if at == 0 { "output".to_owned() } else { format!("output({})", output.when) };
        match new.outputs.iter().find(|other| other.when == output.when) {
            Some(other) => walk.shapes(&path, output.schema.shape(), other.schema.shape(), 0),
            None => walk.note(&path, Severity::Breaking, "is no longer declared"),
        }
    }
    if walk.changes.is_empty() {
        walk.note(
            "",
            Severity::SecurityReview,
            "its schemas changed in a way that is not classified; compare the lock file before and after `lock`",
        );
    }
    walk.changes
}

struct Walk {
    changes: Vec<Change>,
    /// Shared definitions are compared once, where they are first met.
    seen: HashSet<(usize, usize)>,
    direction: Direction,
}

impl Walk {
    fn note(&mut self, path: &str, severity: Severity, message: impl Into<String>) {
        self.changes.push(Change::new(path, severity, message));
    }

    /// Allowing more breaks those who read replies; allowing less breaks those who send requests.
    fn allows(&mut self, path: &str, more: bool, message: impl Into<String>) {
        let breaks = more == (self.direction == Direction::Reply);
        self.note(path, if breaks { Severity::Breaking } else { Severity::Compatible }, message);
    }

    /// Parameters that come and go show in the input schema. One that moves does not.
    fn placements(&mut self, before: &str, after: &str) {
        let name = |placement: &str| {
            placement.split(" in ").next().and_then(|name| name.split(" as ").next()).unwrap_or_default().to_owned()
        };
        for placement in after.split("; ").filter(|placement| !before.split("; ").any(|earlier| earlier == *placement))
        {
            if let Some(earlier) = before.split("; ").find(|earlier| name(earlier) == name(placement)) {
                self.note("target", Severity::SecurityReview, format!("sends {placement}, where it sent {earlier}"));
            }
        }
    }

    fn shapes(&mut self, path: &str, old: Shape<'_>, new: Shape<'_>, depth: usize) {
        for keyword in ["description", "title"].into_iter().filter(|keyword| old.text(keyword) != new.text(keyword)) {
            self.note(
                path,
                Severity::SecurityReview,
                format!("its {keyword} is now {:?}", text::clip(new.text(keyword), 240)),
            );
        }
        if old.unit() != new.unit() {
            self.note(
                path,
                Severity::Breaking,
                format!(
                    "its unit changed from `{}` to `{}`",
                    old.unit().unwrap_or("none"),
                    new.unit().unwrap_or("none")
                ),
            );
        }
        if old.is_nullable() != new.is_nullable() {
            self.allows(
                path,
                new.is_nullable(),
                if new.is_nullable() { "became nullable" } else { "is no longer nullable" },
            );
        }
        if depth > MAX_DEPTH || !self.seen.insert((old.identity(), new.identity())) {
            return;
        }
        self.values(path, old, new);
        if let Some((old, new)) = old.items().zip(new.items()) {
            self.shapes(path, old, new, depth + 1);
        }
        let (before, after, required_before, required_after) =
            (old.properties(), new.properties(), old.required(), new.required());
        for (name, _) in before.iter().filter(|(name, _)| after.iter().all(|(other, _)| other != name)) {
            self.note(&format!("{path}.{name}"), Severity::Breaking, "was removed");
        }
        for (name, shape) in after {
            let (inner, required) = (format!("{path}.{name}"), required_after.contains(&name));
            match before.iter().find(|(other, _)| *other == name) {
                None if required && self.direction == Direction::Request => {
                    self.note(&inner, Severity::Breaking, "was added, and is required")
                }
                None => self.note(&inner, Severity::Compatible, "was added"),
                Some((_, earlier)) => {
                    if required != required_before.contains(&name) {
                        self.allows(
                            &inner,
                            !required,
                            if required { "is now required" } else { "is no longer required" },
                        );
                    }
                    self.shapes(&inner, *earlier, shape, depth + 1);
                }
            }
        }
    }

    fn values(&mut self, path: &str, old: Shape<'_>, new: Shape<'_>) {
        let (before, after) = (old.types(), new.types());
        let covers = |wide: &[JsonType], narrow: &[JsonType]| {
            wide.is_empty()
                || (!narrow.is_empty()
                    && narrow.iter().all(|own| {
                        wide.contains(own) || (*own == JsonType::Integer && wide.contains(&JsonType::Number))
                    }))
        };
        let named = |types: &[JsonType]| if types.is_empty() { "anything".to_owned() } else { text::listed(types) };
        let message = format!("its type changed from {} to {}", named(&before), named(&after));
        match (covers(&after, &before), covers(&before, &after)) {
            (true, true) => {}
            (false, false) => self.note(path, Severity::Breaking, message),
            (wider, _) => self.allows(path, wider, message),
        }
        let (before, after) = (old.choices(), new.choices());
        if before.is_empty() != after.is_empty() {
            self.allows(
                path,
                after.is_empty(),
                if after.is_empty() {
                    "is no longer limited to a list of values"
                } else {
                    "is now limited to a list of values"
                },
            );
        } else {
            for (more, verb, these, those) in [(true, "gained", &after, &before), (false, "lost", &before, &after)] {
                let values: Vec<_> =
                    these.iter().filter(|value| !those.contains(value)).map(|value| text::plain(value)).collect();
                if !values.is_empty() {
                    self.allows(path, more, format!("{verb} the values {}", text::listed(values)));
                }
            }
        }
        let limits = [
            "minimum",
            "exclusiveMinimum",
            "minLength",
            "minItems",
            "maximum",
            "exclusiveMaximum",
            "maxLength",
            "maxItems",
            "pattern",
            "format",
            "multipleOf",
            "default",
        ];
        for keyword in limits
            .into_iter()
            .filter(|keyword| old.get(keyword).map(Fingerprint::of) != new.get(keyword).map(Fingerprint::of))
        {
            let shown = |value: Option<&Value>| {
                value.map_or_else(|| "none".to_owned(), |value| text::clip(&value.to_string(), 80).into_owned())
            };
            let message =
                format!("its `{keyword}` changed from {} to {}", shown(old.get(keyword)), shown(new.get(keyword)));
            let is_upper = keyword.to_lowercase().contains("max");
            match (old.get(keyword), new.get(keyword)) {
                _ if keyword == "default" => self.note(
                    path,
                    if self.direction == Direction::Request { Severity::Breaking } else { Severity::Compatible },
                    message,
                ),
                (Some(a), Some(b)) if a.is_number() && keyword != "multipleOf" => {
                    self.allows(path, exact::compare(b, a).is_some_and(|order| order.is_gt() == is_upper), message)
                }
                (Some(_), Some(_)) => self.note(path, Severity::Breaking, message),
                (_, after) => self.allows(path, after.is_none(), message),
            }
        }
    }
}
