//! Keeping a reply within the size budget, and the rest of it for the same caller to continue.

use std::collections::BTreeSet;
use std::time::Duration;

use schemarouter::runtime::{State, StoreError};
use schemarouter::{Problem, ProblemKind};
use serde_json::{Value, json};

use crate::pages::{size, split};

const KEEP_FOR: Duration = Duration::from_secs(15 * 60);
/// How many cut results, and how many bytes of them, are kept for one caller. The oldest go first.
const KEPT_RESULTS: usize = 32;
const KEPT_BYTES: usize = 128 << 20;
/// Room for what a cut result gains: its cursor and its list of fields.
const RESERVE: usize = 150;
const LISTED_FIELDS: usize = 60;

/// The caller is part of the key, so nobody else's cursor names anything.
fn key(caller: &str, cursor: &str) -> String {
    format!("cursor:{}:{cursor}", json!(caller))
}

/// Cuts each result of `answer` so that the whole is within `budget`.
pub(crate) async fn cut(answer: &mut Value, budget: usize, state: &State, caller: &str) -> Result<(), Problem> {
    if size(answer) <= budget {
        return Ok(());
    }
    let results = answer["results"].as_array_mut().into_iter().flatten();
    // Images and the like are not text, and do not count.
    let taken: Vec<_> =
        results.map(|result| (result["data"].take(), result.get_mut("content").map(Value::take))).collect();
    let room = budget.saturating_sub(size(answer)) / taken.len().max(1);
    for (result, (data, content)) in answer["results"].as_array_mut().into_iter().flatten().zip(taken) {
        if size(&data) <= room {
            result["data"] = data;
        } else {
            let fields = field_list(&data, room / 8);
            let pages = split(data, room.saturating_sub(RESERVE + size(&fields)));
            result["available_fields"] = fields;
            keep(result, pages, state, caller).await?;
        }
        content.into_iter().for_each(|content| result["content"] = content);
    }
    Ok(())
}

/// Makes `result` the first of `pages`, and stores the others.
async fn keep(result: &mut Value, pages: Vec<Value>, state: &State, caller: &str) -> Result<(), Problem> {
    let (id, count, cut_upstream) = (crate::random_id()?, pages.len(), result["truncated"] == true);
    let page = |(number, data): (usize, Value)| {
        let mut page = result.clone();
        (page["data"], page["truncated"]) = (data, (cut_upstream || number + 1 < count).into());
        if number + 1 < count {
            page["cursor"] = format!("{id}-{}", number + 1).into();
        }
        page
    };
    let mut pages: Vec<_> = pages.into_iter().enumerate().map(page).collect();
    let rest = pages.split_off(1.min(count));
    *result = pages.pop().unwrap_or_default();
    if let Err(error) = store(&id, rest, state, caller).await {
        result.as_object_mut().into_iter().for_each(|result| drop(result.remove("cursor")));
        result["warnings"].as_array_mut().into_iter().for_each(|warnings| {
            warnings.push(format!("the rest cannot be kept, since {error}; ask for fewer fields").into())
        });
    }
    Ok(())
}

async fn store(id: &str, pages: Vec<Value>, state: &State, caller: &str) -> Result<(), StoreError> {
    let entry = (id.to_owned(), pages.len(), pages.iter().map(size).sum::<usize>());
    let admit = |kept: &mut Option<Vec<(String, usize, usize)>>| {
        let kept = kept.get_or_insert_default();
        kept.insert(0, entry.clone());
        let fits = |count: &usize| kept.iter().take(*count).map(|(.., bytes)| bytes).sum::<usize>() <= KEPT_BYTES;
        let fitting = (1..=kept.len().min(KEPT_RESULTS)).take_while(fits).last().unwrap_or(1);
        kept.split_off(fitting)
    };
    for (old, count, _) in state.update(&key(caller, "all"), KEEP_FOR, admit).await? {
        for number in 1..=count {
            state
                .update(&key(caller, &format!("{old}-{number}")), KEEP_FOR, |page: &mut Option<Value>| *page = None)
                .await?;
        }
    }
    for (number, page) in (1..).zip(pages) {
        state
            .update(&key(caller, &format!("{id}-{number}")), KEEP_FOR, |stored: &mut Option<Value>| {
                *stored = Some(page.clone())
            })
            .await?;
    }
    Ok(())
}

/// The page that `cursor` names.
pub(crate) async fn resume(cursor: &str, state: &State, caller: &str) -> Result<Value, Problem> {
    let page =
        state.read::<Value>(&key(caller, cursor)).await.map_err(|error| ProblemKind::Unavailable.because(error))?;
    let page = page.filter(Value::is_object).ok_or_else(|| {
        ProblemKind::Arguments.because("that `cursor` is unknown or has expired; make the first call again")
    })?;
    Ok(json!({"status": "ok", "results": [page], "uncovered": []}))
}

/// The paths in `data`, the shallowest first, so that a further call can ask for just some.
fn field_list(data: &Value, room: usize) -> Value {
    fn collect(value: &Value, path: &str, depth: usize, paths: &mut BTreeSet<(usize, String)>) {
        match value {
            Value::Array(items) => items.iter().take(20).for_each(|item| collect(item, path, depth, paths)),
            Value::Object(properties) if depth < 3 => {
                for (name, inner) in properties.iter().take(LISTED_FIELDS) {
                    let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                    collect(inner, &path, depth + 1, paths);
                    paths.insert((depth, path));
                }
            }
            _ => {}
        }
    }
    let (mut paths, mut used) = (BTreeSet::new(), 0);
    collect(data, "", 0, &mut paths);
    let fits = |path: &String| {
        used += path.len() + 3;
        used <= room
    };
    paths.into_iter().map(|(_, path)| path).take(LISTED_FIELDS).take_while(fits).collect()
}
