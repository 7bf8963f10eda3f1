//! Keeping the planned fields of a reply, in the planned units.

use schemarouter_contract::{Contract, Conversion, FieldPath, text};
use schemarouter_plan::{Origin, PlannedCall, PlannedField};
use serde_json::{Map, Value};

/// The data, and the names of the planned fields that it has nowhere although it has records.
type Projected = Result<(Value, Vec<String>), String>;

/// Records keyed by concept.
pub(super) fn records(mut body: Value, contract: &Contract, call: &PlannedCall) -> Projected {
    let mut rows = Vec::new();
    if !take_records(&mut body, contract.records.steps(), &mut rows) {
        return Err(format!("has no records at `{}`; check the route's `records`", contract.records));
    }
    // A filter on a field that never came would pass for "nothing matches".
    if let Some(blind) =
        call.filters.iter().find(|filter| !rows.is_empty() && rows.iter().all(|row| filter.field.read(row).is_none()))
    {
        return Err(format!("has no `{}`, so its records cannot be tested; check the field's path", blind.field));
    }
    rows.retain(|row| call.filters.iter().all(|filter| filter.holds_for(row)));
    let mut records = vec![Map::new(); rows.len()];
    let mut absent = Vec::new();
    for field in &call.fields {
        let conversion = conversion(field)?;
        let (path, constant) = match &field.origin {
            Origin::Path(path) => (path.within(&contract.records), None),
            Origin::Value(value) => (None, Some(value)),
        };
        let is_first = contract
            .fields
            .iter()
            .any(|own| own.first && own.concept == field.name && Some(&own.path) == path.as_ref());
        let mut present = rows.is_empty();
        for (row, record) in rows.iter().zip(&mut records) {
            let found = path.as_ref().and_then(|path| path.read(row)).or_else(|| constant.cloned());
            present |= found.is_some();
            let mut value = match found.unwrap_or_default() {
                Value::Array(items) if is_first => items.into_iter().next().unwrap_or_default(),
                value => value,
            };
            conversion.iter().try_for_each(|conversion| convert(&mut value, conversion, field))?;
            record.insert(field.name.clone(), value);
        }
        absent.extend((!present).then(|| field.name.clone()));
    }
    Ok((records.into_iter().map(Value::Object).collect(), absent))
}

/// The reply in its own shape, with only the planned fields.
pub(super) fn pruned(mut body: Value, contract: &Contract, call: &PlannedCall) -> Projected {
    if !call.filters.is_empty() {
        visit(&mut body, contract.records.steps(), &mut |records| {
            records
                .as_array_mut()
                .into_iter()
                .for_each(|rows| rows.retain(|row| call.filters.iter().all(|filter| filter.holds_for(row))));
        });
    }
    let paths: Vec<_> = call.fields.iter().filter_map(PlannedField::path).map(FieldPath::steps).collect();
    if paths.is_empty() || body.is_null() {
        return Ok((body, Vec::new()));
    }
    keep(&mut body, &paths);
    let mut absent = Vec::new();
    for (field, path) in call.fields.iter().filter_map(|field| Some((field, field.path()?))) {
        absent.extend((!holds(&body, path.steps())).then(|| field.name.clone()));
        if let Some(conversion) = conversion(field)? {
            let mut outcome = Ok(());
            visit(&mut body, path.steps(), &mut |value| {
                outcome = outcome.clone().and_then(|()| convert(value, &conversion, field))
            });
            outcome?;
        }
    }
    Ok((body, absent))
}

/// Removes the value at `steps`, wherever arrays repeat it.
pub(super) fn remove(body: &mut Value, steps: &[String]) {
    fn remove_from(holder: &mut Value, name: &str) {
        match holder {
            Value::Object(properties) => drop(properties.shift_remove(name)),
            Value::Array(items) => items.iter_mut().for_each(|item| remove_from(item, name)),
            _ => {}
        }
    }
    if let Some((name, parents)) = steps.split_last() {
        visit(body, parents, &mut |holder| remove_from(holder, name));
    }
}

fn visit(value: &mut Value, steps: &[String], act: &mut dyn FnMut(&mut Value)) {
    match (steps.split_first(), value) {
        (None, value) => act(value),
        (Some((step, rest)), Value::Object(properties)) => {
            properties.get_mut(step).into_iter().for_each(|inner| visit(inner, rest, act))
        }
        (Some(_), Value::Array(items)) => items.iter_mut().for_each(|item| visit(item, steps, act)),
        _ => {}
    }
}

/// Moves the records out, and says whether their place exists.
fn take_records(body: &mut Value, steps: &[String], rows: &mut Vec<Value>) -> bool {
    let exists = holds(body, steps);
    visit(body, steps, &mut |records| match records.take() {
        Value::Array(items) => rows.extend(items),
        Value::Null => {}
        one => rows.push(one),
    });
    exists
}

/// Whether the path is there. An empty list or a null on the way is an answer too: there is none.
fn holds(value: &Value, steps: &[String]) -> bool {
    match (steps.split_first(), value) {
        (None, _) | (_, Value::Null) => true,
        (Some((step, rest)), Value::Object(properties)) => properties.get(step).is_some_and(|inner| holds(inner, rest)),
        (Some(_), Value::Array(items)) => items.is_empty() || items.iter().any(|item| holds(item, steps)),
        _ => false,
    }
}

fn keep(value: &mut Value, paths: &[&[String]]) {
    match value {
        _ if paths.iter().any(|path| path.is_empty()) => {}
        Value::Array(items) => items.iter_mut().for_each(|item| keep(item, paths)),
        Value::Object(properties) => properties.retain(|name, inner| {
            let within: Vec<_> = paths
                .iter()
                .filter_map(|path| path.split_first().filter(|(first, _)| *first == name))
                .map(|(_, rest)| rest)
                .collect();
            !within.is_empty() && {
                keep(inner, &within);
                true
            }
        }),
        _ => {}
    }
}

fn conversion(field: &PlannedField) -> Result<Option<Conversion>, String> {
    let Some((from, to)) = field.source_unit.as_ref().zip(field.unit.as_ref()) else { return Ok(None) };
    let conversion =
        from.conversion_to(to).map_err(|error| format!("cannot give `{}` as planned: {error}", field.name))?;
    Ok(Some(conversion).filter(|conversion| !conversion.is_identity()))
}

fn convert(value: &mut Value, conversion: &Conversion, field: &PlannedField) -> Result<(), String> {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter_mut().try_for_each(|item| convert(item, conversion, field))?,
        // A table that was read from CSV has empty text where it has no value.
        Value::String(text) if text.trim().is_empty() => *value = Value::Null,
        _ => {
            let converted = conversion.apply(text::plain(value).trim());
            *value = converted
                .ok_or_else(|| {
                    format!(
                        "has a `{}` that is not a number, so its unit cannot be converted; check the field's path",
                        field.name
                    )
                })?
                .into();
        }
    }
    Ok(())
}
