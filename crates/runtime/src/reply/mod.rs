//! From a raw reply to the caller's data: hide, validate, pick the records, keep the fields, convert, redact.

mod project;
mod validate;

use schemarouter_contract::{Contract, Effect, FieldPath, Problem, ProblemKind, Projection, text};
use schemarouter_plan::{PlannedCall, Role};
use serde_json::Value;

use crate::validators::Validators;
use crate::{Reply, Secrets};

/// A reply as the caller gets it.
pub(crate) struct Shaped {
    pub data: Value,
    pub content: Vec<Value>,
    /// The concepts asked for that no record has.
    pub absent: Vec<String>,
    pub truncated: bool,
    pub warnings: Vec<String>,
}

/// The paths from the reply's root that a call keeps or tests.
pub(crate) fn needed(contract: &Contract, call: &PlannedCall) -> Vec<FieldPath> {
    let tested = call.filters.iter().map(|filter| contract.records.join(&filter.field));
    call.fields.iter().filter_map(|field| field.path().cloned()).chain(tested).collect()
}

/// The properties of each record to ask the upstream for, or `None` for all.
pub(crate) fn selection<'a>(contract: &Contract, call: &'a PlannedCall) -> Option<Vec<&'a str>> {
    let depth = contract.records.steps().len();
    let mut names = Vec::new();
    for path in call.fields.iter().filter_map(|field| field.path()).filter(|path| path.overlaps(&contract.records)) {
        names.push(path.steps().get(depth)?.as_str());
    }
    names.extend(call.filters.iter().filter_map(|filter| filter.field.steps().first()).map(String::as_str));
    let unique: indexmap::IndexSet<_> = names.into_iter().collect();
    Some(unique.into_iter().collect()).filter(|names: &Vec<_>| {
        !names.is_empty() && !call.fields.is_empty() && contract.projection != Projection::None
    })
}

pub(crate) fn shape(
    contract: &Contract,
    call: &PlannedCall,
    reply: &mut Reply,
    validators: &Validators,
    secrets: &Secrets,
) -> Result<Shaped, Problem> {
    let invalid = |cause: String| ProblemKind::InvalidReply.because(format!("the reply of `{}` {cause}", contract.id));
    contract.hidden.iter().for_each(|path| project::remove(&mut reply.body, path.steps()));
    let mut warnings = std::mem::take(&mut reply.warnings);
    if let Some(validator) = reply.output.and_then(|position| validators.output(contract, position)) {
        let validator = validator.map_err(|cause| invalid(format!("has a schema that cannot be enforced: {cause}")))?;
        warnings.extend(validate::check(&validator, contract, call, reply).map_err(invalid)?);
    }
    let body = std::mem::take(&mut reply.body);
    let (mut data, absent) = match call.answers.is_empty() {
        true => project::pruned(body, contract, call),
        false => project::records(body, contract, call),
    }
    .map_err(invalid)?;
    let mut content = std::mem::take(&mut reply.content);
    content.iter_mut().chain([&mut data]).for_each(|value| secrets.redact_value(value));

    let answers = || call.fields.iter().filter(|field| field.role == Role::Answer);
    let absent_answers: Vec<_> =
        answers().map(|field| field.name.clone()).filter(|name| absent.contains(name)).collect();
    if !absent_answers.is_empty() && absent_answers.len() == answers().count() && contract.effect == Effect::Read {
        let place = text::listed(answers().filter_map(|field| field.path()));
        return Err(invalid(format!(
            "has no value at {place}; check the field's path, or `call` the route to see all that it sends"
        )));
    }
    warnings.extend(
        Some(&absent)
            .filter(|absent| !absent.is_empty())
            .map(|absent| format!("the reply has no value for {}", text::listed(absent))),
    );
    if !call.answers.is_empty() && data.as_array().is_some_and(Vec::is_empty) {
        warnings.push(format!("`{}` has no record that matches", contract.id));
    }
    Ok(Shaped {
        data,
        content,
        absent: if call.answers.is_empty() { Vec::new() } else { absent_answers },
        truncated: reply.truncated,
        warnings,
    })
}
