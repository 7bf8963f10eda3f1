//! Planning for `invoke`, which unlike `ask` may choose a route that is not a read.

use std::sync::Arc;

use schemarouter::catalog::words::{self, Term};
use schemarouter::contract::Contract;
use schemarouter::plan::{Missing, PlannedCall, PlannedField};
use schemarouter::{Arguments, Effect, Evidence, Fallback, Found, Plan, Problem, Request, Router, Search, Status};
use serde::Deserialize;
use serde_json::{Value, json};

/// How many of the best matches are looked at.
const CONTENDERS: usize = 16;

#[derive(Deserialize)]
pub struct Question {
    query: String,
    arguments: Arguments,
    max_calls: usize,
    fallback: Fallback,
    evidence: Evidence,
    prefer: Vec<String>,
    corroborate: bool,
}

impl Question {
    pub fn into_request(self) -> Request {
        let Self { query, arguments, max_calls, fallback, evidence, prefer, corroborate } = self;
        let fallback = if corroborate { Fallback::CrossProvider } else { fallback };
        Request { arguments, max_calls, fallback, evidence, prefer, ..Request::new(query) }
    }
}

pub async fn plan(router: &Router, question: Question) -> Result<Value, Problem> {
    let corroborate = question.corroborate;
    let mut request = question.into_request();
    let run = Arc::new(router.begin().await?);
    let found = router.search_in(&run, Search { k: CONTENDERS, ..request.question.as_str().into() }).await?.candidates;
    let mut plan = router.plan(request.clone()).await?;
    let mut ignored: Vec<_> = request.arguments.keys().filter(|name| plan.unused.contains(name)).cloned().collect();
    let answers_by_concept = !plan.need.is_empty() && plan.is_runnable();
    if let Some(action) = action(&found, &request, answers_by_concept) {
        let taken = action.calls.first().map(|call| &call.arguments);
        let is_taken = |name: &&String| taken.is_some_and(|taken| taken.contains_key(*name));
        ignored = request.arguments.keys().filter(|name| !is_taken(name)).cloned().collect();
        plan = action;
    } else if !ignored.is_empty() {
        request.arguments.retain(|name, _| !ignored.contains(name));
        plan = router.plan(request.clone()).await?;
    }
    if corroborate {
        call_equivalents(&mut plan, request.max_calls);
    }
    let snapshot = run.planner().snapshot();
    for call in plan.calls.iter_mut().filter(|call| call.answers.is_empty()) {
        keep_matched_fields(call, snapshot.contract(snapshot.slot_of(&call.route)?), &request.question);
    }
    let scores: Vec<_> = found.iter().map(|found| json!([found.route, found.score])).collect();
    Ok(json!({"plan": plan, "ignored": ignored, "scores": scores}))
}

/// Makes the routes that could stand in for a call into calls of their own.
fn call_equivalents(plan: &mut Plan, max_calls: usize) {
    let room = max_calls.saturating_sub(plan.calls.len());
    let equivalents: Vec<_> = plan.calls.iter_mut().flat_map(|call| std::mem::take(&mut call.fallbacks)).collect();
    if room == 0 || equivalents.is_empty() {
        plan.warnings.push("nothing corroborates it: no route is equivalent, or `max_calls` is too low".to_owned());
    }
    plan.calls.extend(equivalents.into_iter().take(room));
}

/// The planner also keeps fields that might be meant. Python's callers expect those that match, or else all.
fn keep_matched_fields(call: &mut PlannedCall, contract: &Contract, question: &str) {
    let asked = words::terms(question);
    let of_route = words::terms(&format!("{} {}", contract.id, contract.summary));
    let terms_of = |field: &PlannedField| {
        let shape = contract.output().zip(field.path()).and_then(|(output, path)| output.at(path));
        let description = shape.and_then(|shape| shape.get("description")?.as_str());
        words::terms(&format!("{} {}", field.name, description.unwrap_or_default()))
    };
    // Naming the route, or labelling an argument, does not ask for a field.
    let labels: Vec<_> = call.arguments.keys().flat_map(|name| words::terms(name)).collect();
    let is_named = |field: &PlannedField| {
        let name = words::terms(&field.name);
        let is_spelt = name.iter().all(|term| asked.contains(term)) && name.iter().any(|term| !labels.contains(term));
        let tells = |term: &Term| asked.contains(term) && !of_route.contains(term) && !labels.contains(term);
        is_spelt || terms_of(field).iter().any(tells)
    };
    let is_converted = |field: &PlannedField| field.unit != field.source_unit;
    if call.fields.iter().any(is_named) {
        call.fields.retain(|field| is_converted(field) || terms_of(field).iter().any(|term| asked.contains(term)));
    } else if !call.fields.iter().any(is_converted) {
        call.fields.clear();
    }
}

/// The plan of a route that is not a read, if the request matches it better than any read.
/// Its arguments are only those given by name: nothing read from the query reaches a write.
fn action(found: &[Found], request: &Request, answers_by_concept: bool) -> Option<Plan> {
    let best_read = found.iter().find(|found| found.effect == Effect::Read).map_or(0.0, |read| read.score);
    let asked = words::terms(&request.question);
    let is_preferred = |found: &Found| request.prefer.contains(&found.source);
    let is_meant = |found: &&Found| match found.effect {
        Effect::Read => false,
        Effect::Unclassified if !answers_by_concept => !opposes(&found.contract, &asked) || is_preferred(found),
        _ => is_preferred(found) || names_the_action(&found.contract, &asked),
    };
    let mut actions: Vec<_> = found.iter().filter(|found| found.score > best_read).filter(is_meant).collect();
    if actions.iter().any(|found| is_preferred(found)) {
        actions.retain(|found| is_preferred(found));
    }
    let best = actions.first().filter(|_| request.evidence.is_empty())?;
    let contract = &best.contract;
    let is_open = contract.parameters.is_empty() && contract.constraints.is_some();
    let mut arguments = request.arguments.clone();
    arguments.retain(|name, _| is_open || contract.parameter(name).is_some());
    let call = PlannedCall::new(contract, arguments);
    let open = contract.parameters.iter().filter(|known| known.required && !call.arguments.contains_key(&known.name));
    let missing: Vec<_> = open
        .map(|parameter| Missing {
            route: contract.id.clone(),
            name: parameter.name.clone(),
            json_type: None,
            suppliers: Vec::new(),
        })
        .collect();
    let tied: Vec<_> =
        actions.iter().filter(|rival| rival.score == best.score).map(|it| it.route.to_string()).collect();
    let choices = if tied.len() > 1 { tied } else { Vec::new() };
    let status = if missing.is_empty() && choices.is_empty() { Status::Ok } else { Status::NeedsInput };
    Some(Plan { status, missing, choices, ..Plan::of(vec![call]) })
}

/// Sharing a noun is not enough: "user 7" must not reach `delete_user`.
fn names_the_action(contract: &Contract, asked: &[Term]) -> bool {
    let says_all = |name: &str| {
        let terms = words::terms(name);
        !terms.is_empty() && terms.iter().all(|term| asked.contains(term))
    };
    let verbs = [&contract.summary, &contract.description].map(|said| said.split_whitespace().next());
    let own_name = Some(contract.id.endpoint()).filter(|name| *name != "call");
    contract.aliases.iter().map(String::as_str).chain(own_name).chain(verbs.into_iter().flatten()).any(says_all)
}

/// Whether a route of unknown effect calls itself a change that the request does not ask for.
fn opposes(contract: &Contract, asked: &[Term]) -> bool {
    const CHANGES: &str =
        "cancel create delete destroy drop erase pay purge refund remove reset revoke send update wipe";
    let name = words::terms(&contract.id.to_string());
    words::terms(CHANGES).iter().any(|change| name.contains(change)) && !names_the_action(contract, asked)
}
