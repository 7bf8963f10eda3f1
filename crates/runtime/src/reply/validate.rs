//! Validating a whole reply, and telling real faults from the deviations that are tolerated.

use std::collections::{BTreeSet, HashSet};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use schemarouter_contract::{Contract, FieldPath, JsonType, Projection, Validation, text};
use schemarouter_plan::PlannedCall;
use serde_json::Value;

use crate::Reply;

/// Checks `reply`, drops the nulls that count as absent, and gives the warnings; or the fault with its cure.
pub(super) fn check(
    validator: &Validator,
    contract: &Contract,
    call: &PlannedCall,
    reply: &mut Reply,
) -> Result<Vec<String>, String> {
    if validator.is_valid(&reply.body) {
        return Ok(Vec::new());
    }
    let asks_for_some = matches!(&contract.projection, Projection::Parameter { parameter, .. } if call.arguments.contains_key(parameter));
    let judge = Judge {
        contract,
        needed: super::needed(contract, call),
        projected: asks_for_some || super::selection(contract, call).is_some(),
        numbers_as_text: reply.numbers_as_text.iter().map(String::as_str).collect(),
    };
    let mut findings = judge.findings(validator, &reply.body)?;
    let mut warnings = Vec::new();
    if !findings.nulls.is_empty() {
        let nulls = std::mem::take(&mut findings.nulls);
        let places: BTreeSet<_> = nulls.iter().map(|pointer| path_of(&reply.body, pointer)).collect();
        nulls.iter().for_each(|pointer| drop_property(&mut reply.body, pointer));
        // A property that was required is now missing, and that is a fault.
        findings = judge.findings(validator, &reply.body)?;
        warnings.push(format!(
            "null was dropped from {}, which the schema does not declare nullable",
            text::listed(places)
        ));
    }
    let elsewhere = findings
        .elsewhere
        .iter()
        .take(5)
        .map(|fault| format!("outside the planned fields, the reply does not fit its schema: {fault}"));
    Ok(warnings.into_iter().chain(elsewhere).collect())
}

#[derive(Default)]
struct Findings {
    /// JSON pointers to properties that are null and may not be.
    nulls: Vec<String>,
    /// Faults that `validate = "planned"` lets pass.
    elsewhere: BTreeSet<String>,
}

struct Judge<'a> {
    contract: &'a Contract,
    needed: Vec<FieldPath>,
    /// Whether the upstream was told to leave fields out.
    projected: bool,
    numbers_as_text: HashSet<&'a str>,
}

impl Judge<'_> {
    fn findings(&self, validator: &Validator, body: &Value) -> Result<Findings, String> {
        let mut findings = Findings::default();
        validator.iter_errors(body).try_for_each(|error| self.weigh(&error, body, &mut findings))?;
        Ok(findings)
    }

    fn weigh(&self, error: &ValidationError<'_>, body: &Value, findings: &mut Findings) -> Result<(), String> {
        let pointer = error.instance_path().as_str();
        let mut path = path_of(body, pointer);
        let is_property =
            || pointer.rsplit_once('/').is_some_and(|(parent, _)| body.pointer(parent).is_some_and(Value::is_object));
        match (error.kind(), &**error.instance()) {
            (_, Value::Null) if is_property() => {
                findings.nulls.push(pointer.to_owned());
                return Ok(());
            }
            (ValidationErrorKind::Type { .. }, Value::String(digits))
                if self.numbers_as_text.contains(digits.as_str()) =>
            {
                return Ok(());
            }
            (ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }, _) => {
                let of_branch = |errors: &Vec<ValidationError<'_>>| {
                    let mut own = Findings::default();
                    errors.iter().try_for_each(|error| self.weigh(error, body, &mut own)).ok().map(|()| own)
                };
                if let Some(nearest) =
                    context.iter().filter_map(of_branch).min_by_key(|own| (own.elsewhere.len(), own.nulls.len()))
                {
                    findings.nulls.extend(nearest.nulls);
                    findings.elsewhere.extend(nearest.elsewhere);
                    return Ok(());
                }
            }
            (ValidationErrorKind::Required { property }, _) => {
                path = path.join(&FieldPath::property(&text::plain(property)));
                let was_left_out = self.projected
                    && path.starts_with(&self.contract.records)
                    && path != self.contract.records
                    && !self.is_needed(&path);
                if was_left_out || self.contract.hidden.contains(&path) {
                    return Ok(());
                }
            }
            (ValidationErrorKind::AdditionalProperties { unexpected }, _) => {
                path = path.join(&unexpected.iter().take(1).collect())
            }
            _ => {}
        }
        let fault = describe(error, &path);
        let is_planned = self.needed.is_empty() || self.is_needed(&path);
        if self.contract.validation == Validation::Planned && !is_planned {
            findings.elsewhere.insert(fault);
            return Ok(());
        }
        let cure = match (self.contract.validation, is_planned) {
            (Validation::All, false) => {
                "if the vendor's schema is wrong there, set `validate = \"planned\"` on the source or the route"
            }
            (Validation::All, true) if self.needed.is_empty() => {
                "if the vendor's schema is wrong there, name the fields that you need and set `validate = \"planned\"` on the source or the route"
            }
            _ => "that field is needed, so `validate = \"planned\"` does not help: mend the document's schema",
        };
        Err(format!("does not fit its schema at `{}`: {fault}; {cure}", if pointer.is_empty() { "/" } else { pointer }))
    }

    fn is_needed(&self, path: &FieldPath) -> bool {
        self.needed.iter().any(|needed| needed.overlaps(path))
    }
}

/// The fault without the value, which may be anything.
fn describe(error: &ValidationError<'_>, path: &FieldPath) -> String {
    let name = if path.is_root() { "the reply".to_owned() } else { format!("`{path}`") };
    let found =
        JsonType::of(error.instance()).map_or_else(|| "empty or null".to_owned(), |json_type| json_type.to_string());
    match error.kind() {
        ValidationErrorKind::Required { .. } => format!("{name} is required, and is missing or null"),
        ValidationErrorKind::Type { .. } => format!("{} (it is {found})", error.masked_with(name)),
        _ => text::clip(&error.masked_with(name).to_string(), 300).into_owned(),
    }
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// The path that a pointer names, without its array positions.
fn path_of(body: &Value, pointer: &str) -> FieldPath {
    let mut at = Some(body);
    let mut names = Vec::new();
    for step in pointer.split('/').skip(1).map(unescape) {
        at = match at {
            Some(Value::Array(items)) => step.parse().ok().and_then(|position: usize| items.get(position)),
            other => {
                let inner = other.and_then(|value| value.get(&step));
                names.push(step);
                inner
            }
        };
    }
    names.into_iter().collect()
}

fn drop_property(body: &mut Value, pointer: &str) {
    if let Some((parent, name)) = pointer.rsplit_once('/')
        && let Some(Value::Object(properties)) = body.pointer_mut(parent)
    {
        properties.shift_remove(&unescape(name));
    }
}
