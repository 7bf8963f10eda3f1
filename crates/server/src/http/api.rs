//! `POST /v1/OPERATION`. A request that is well formed gets 200, and its `status` says how it went.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{self, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::StreamExt;
use schemarouter::contract::exact;
use schemarouter::{Event, ProblemKind};
use serde_json::{Value, json};

use super::{Identity, Site, refuse};
use crate::operations::{failure, task};
use crate::schemas::Operation;

/// The JSON of a body and its text, or the response that refuses it.
pub(super) fn body_of(body: Result<Bytes, BytesRejection>) -> Result<(Value, Bytes), Box<Response>> {
    let body = body.map_err(|rejection| {
        Box::new(refuse(
            rejection.status(),
            format!("the body cannot be read, or is over the limit of 4 MB: {rejection}"),
        ))
    })?;
    let json = serde_json::from_slice(&body)
        .map_err(|error| Box::new(refuse(StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}"))))?;
    Ok((json, body))
}

pub(super) async fn perform(
    operation: Operation,
    State(site): State<Arc<Site>>,
    Extension(Identity { caller }): Extension<Identity>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let (arguments, text) = match body_of(body) {
        Ok(parsed) => parsed,
        Err(refusal) => return *refusal,
    };
    if let Err(fault) = operation.check(&arguments) {
        return refuse(StatusCode::BAD_REQUEST, fault);
    }
    if str::from_utf8(&text).is_ok_and(|text| !exact::unrepresentable(text).is_empty()) {
        return Json(failure(
            &ProblemKind::Arguments
                .because("a number has more digits than 64 bits hold and would be rounded; give it as a string"),
        ))
        .into_response();
    }
    let wants_events = headers.get(header::ACCEPT).is_some_and(|accept| accept == "text/event-stream")
        && matches!(operation, Operation::Ask | Operation::Call);
    let Some(task) = wants_events.then(|| task(operation, arguments.clone()).ok()).flatten() else {
        return Json(site.gateway.perform(&caller, operation, arguments).await).into_response();
    };
    let started = std::time::Instant::now();
    site.gateway.missing_sources().await;
    let events = site.gateway.router.for_caller(&caller).events(task);
    // Each result comes with the last event, where it can be cut to the size budget.
    let events = events.filter(|event| std::future::ready(!matches!(event, Event::Result(_)))).then(move |event| {
        let (site, caller) = (Arc::clone(&site), caller.clone());
        async move {
            let mut data = json!(event);
            if let Event::Finished(answer) = &event {
                site.gateway.observed.count(operation.name(), answer.status, started.elapsed().as_secs_f64());
            }
            if let (Event::Finished(_), Err(problem)) = (&event, site.gateway.fit(&mut data, &caller).await) {
                data = failure(&problem);
            }
            Ok::<_, Infallible>(
                sse::Event::default().event(data["event"].as_str().unwrap_or("finished")).data(data.to_string()),
            )
        }
    });
    Sse::new(events).keep_alive(sse::KeepAlive::default()).into_response()
}
