//! OpenAPI Overlay 1.0: mending a vendor's document without forking it.

use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

#[derive(Deserialize)]
struct Overlay {
    actions: Vec<Action>,
}

#[derive(Deserialize)]
struct Action {
    target: String,
    update: Option<Value>,
    #[serde(default)]
    remove: bool,
}

/// An action that matches nothing is an error: the mend that it stands for has not been made.
pub(super) fn apply(overlay: &Value, document: &mut Value) -> Result<(), String> {
    let overlay = Overlay::deserialize(overlay).map_err(|error| format!("not an OpenAPI Overlay: {error}"))?;
    for (number, action) in (1..).zip(overlay.actions) {
        let fault = |cause: String| format!("action {number}, target `{}`: {cause}", action.target);
        let path = JsonPath::parse(&action.target).map_err(|error| fault(format!("not a JSONPath: {error}")))?;
        let pointers: Vec<_> =
            path.query_located(document).locations().map(|location| location.to_json_pointer()).collect();
        if pointers.is_empty() {
            return Err(fault("it matches nothing in the document; mend or remove it".to_owned()));
        }
        // From the end, so that removing an item does not move the ones still to come.
        for pointer in pointers.iter().rev() {
            match (&action.update, pointer.rsplit_once('/')) {
                (_, Some((parent, step))) if action.remove => {
                    match (document.pointer_mut(parent), step.parse::<usize>()) {
                        (Some(Value::Object(properties)), _) => {
                            drop(properties.shift_remove(&step.replace("~1", "/").replace("~0", "~")))
                        }
                        (Some(Value::Array(items)), Ok(position)) if position < items.len() => {
                            drop(items.remove(position))
                        }
                        _ => {}
                    }
                }
                (Some(update), _) => match document.pointer_mut(pointer) {
                    Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
                    target => target.into_iter().for_each(|target| merge(target, update)),
                },
                (None, _) => {}
            }
        }
    }
    Ok(())
}

fn merge(target: &mut Value, update: &Value) {
    match (target, update) {
        (Value::Object(own), Value::Object(more)) => {
            more.iter().for_each(|(name, inner)| merge(own.entry(name).or_insert(Value::Null), inner))
        }
        (Value::Array(own), Value::Array(more)) => own.extend(more.iter().cloned()),
        (target, update) => *target = update.clone(),
    }
}
