//! The SDK's errors as the runtime's.

use std::error::Error;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use schemarouter_runtime::{CallError, MAX_REPLY_BYTES};

use crate::http::retry_after;

/// How the message of an error that signing in would cure ends.
pub(super) const SIGN_IN: &str = "it needs sign-in";
pub(super) const UNKNOWN_SESSION: &str = "the server has forgotten the session";

/// Many servers that have restarted say this with their transport's own error code, in place of a 404.
fn is_unknown_session(error: &ServiceError) -> bool {
    matches!(error, ServiceError::McpError(error)
        if matches!(error.code.0, -32000 | -32001) && error.message.to_lowercase().contains("session"))
}

pub(super) fn of_call(error: &ServiceError) -> CallError {
    match error {
        _ if is_unknown_session(error) => CallError::Interrupted(UNKNOWN_SESSION.to_owned()),
        ServiceError::McpError(error) => CallError::Reported(format!("{} (code {})", error.message, error.code.0)),
        ServiceError::TransportSend(error) => of_transport(&*error.error),
        ServiceError::TransportClosed | ServiceError::Cancelled { .. } => {
            CallError::Interrupted("the server ended before it answered".to_owned())
        }
        ServiceError::ResponseTooLarge { .. } => CallError::TooLarge(MAX_REPLY_BYTES),
        other => CallError::Invalid(other.to_string()),
    }
}

/// No call has been sent yet, so nothing here leaves an outcome unknown.
pub(super) fn of_start(error: &ClientInitializeError) -> CallError {
    match error {
        _ if error.is_authorization_required() => CallError::Reported(SIGN_IN.to_owned()),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => of_start(fallback),
        ClientInitializeError::TransportError { error, .. } => before_sending(of_transport(&*error.error)),
        ClientInitializeError::ConnectionClosed(_) => {
            CallError::Unreachable("the server ended before it answered".to_owned())
        }
        other => CallError::Reported(format!("it does not speak MCP as expected: {other}")),
    }
}

pub(super) fn before_sending(error: CallError) -> CallError {
    if error.is_unavailability() { CallError::Unreachable(error.to_string()) } else { error }
}

fn of_transport(error: &(dyn Error + 'static)) -> CallError {
    let innermost = std::iter::successors(Some(error), |error| (*error).source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::HttpStatus(error)) => CallError::Status {
            status: error.status,
            retry_after: error.retry_after.as_deref().and_then(retry_after),
            body: String::new(),
        },
        Some(StreamableHttpError::Client(error)) if error.is_connect() => {
            CallError::Unreachable(format!("cannot connect: {innermost}"))
        }
        Some(StreamableHttpError::Auth(_) | StreamableHttpError::AuthRequired(_)) => {
            CallError::Reported(SIGN_IN.to_owned())
        }
        Some(StreamableHttpError::ResponseBodyTooLarge { .. }) => CallError::TooLarge(MAX_REPLY_BYTES),
        Some(
            error @ (StreamableHttpError::UnexpectedServerResponse(_) | StreamableHttpError::UnexpectedContentType(_)),
        ) => CallError::Reported(error.to_string()),
        _ => CallError::Interrupted(format!("the connection broke: {innermost}")),
    }
}
