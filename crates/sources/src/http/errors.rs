//! Why a request had no response.

use std::error::Error;

use schemarouter_runtime::CallError;

pub(crate) fn transport_error(error: &reqwest::Error) -> CallError {
    let to = error.url().map(|url| format!(" to {}", url.origin().ascii_serialization())).unwrap_or_default();
    match () {
        () if error.is_connect() => CallError::Unreachable(format!("cannot connect{to}: {}", cause(error))),
        () if error.is_builder() => CallError::Unsendable(cause(error)),
        () => CallError::Interrupted(format!("the connection{to} broke: {}", cause(error))),
    }
}

/// The innermost error, which is the one that says what happened.
pub(crate) fn cause(error: &(dyn Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string();
    match innermost.contains("UnknownIssuer") {
        true => format!("{innermost}; trust its issuer with `ca_file`"),
        false => innermost,
    }
}
