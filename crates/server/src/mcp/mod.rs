//! The MCP server: a few small tools in place of every route.

mod elicitation;
mod tools;

use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use schemarouter::ProblemKind;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use elicitation::Suspended;

use crate::gateway::Gateway;
use crate::http::Identity;
use crate::operations::failure;

#[derive(Clone)]
pub(crate) struct McpServer {
    pub gateway: Arc<Gateway>,
    /// Who is on the other end of stdio. Over HTTP each request says.
    pub caller: Option<String>,
    pub suspended: Arc<Suspended>,
}

fn model<T: DeserializeOwned>(json: Value) -> Result<T, ErrorData> {
    serde_json::from_value(json).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

/// A result as structured content and as text, with any images and resources beside it.
fn tool_result(mut result: Value) -> Result<CallToolResponse, ErrorData> {
    let results = result.get_mut("results").and_then(Value::as_array_mut).into_iter().flatten();
    let blocks: Vec<Value> = results.filter_map(|one| one.as_object_mut()?.shift_remove("content")).collect();
    let mut shown = if matches!(result["status"].as_str(), Some("failed" | "refused")) {
        CallToolResult::structured_error(result)
    } else {
        CallToolResult::structured(result)
    };
    for blocks in blocks {
        shown.content.extend(model::<Vec<_>>(blocks)?);
    }
    Ok(shown.into())
}

impl McpServer {
    fn caller(&self, context: &RequestContext<RoleServer>) -> Result<String, ErrorData> {
        let by_token = || Some(context.extensions.get::<Parts>()?.extensions.get::<Identity>()?.caller.clone());
        self.caller
            .clone()
            .or_else(by_token)
            .ok_or_else(|| ErrorData::invalid_request("the request has no caller", None))
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        // Over HTTP there is no session through which to announce a change.
        let mut tools = ServerCapabilities::builder().enable_tools();
        if self.caller.is_some() {
            tools = tools.enable_tool_list_changed();
        }
        let mut info = ServerConfig::new(tools.build());
        info.server_info = Implementation::new("schemarouter", env!("CARGO_PKG_VERSION"));
        info.instructions = Some(tools::INSTRUCTIONS.to_owned());
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(model(tools::list(&self.gateway, &self.caller(&context)?).await)?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || {
            ErrorData::invalid_params(
                format!("there is no tool `{:.80}`; to call a route, pass it to `read` or `write`", request.name),
                None,
            )
        };
        let operation =
            tools::OPERATIONS.into_iter().find(|operation| operation.name() == request.name).ok_or_else(unknown)?;
        let caller = self.caller(&context)?;
        // Models often send null for an argument that they mean to leave out.
        let arguments: Value =
            request.arguments.clone().into_iter().flatten().filter(|(_, value)| !value.is_null()).collect();
        if let Err(fault) = operation.check(&arguments).and_then(|()| exact(&arguments)) {
            return tool_result(failure(&ProblemKind::Arguments.because(fault)));
        }
        let answering = async {
            if self.gateway.settings.load().client_may_approve
                && json!(context.client_capabilities()).get("elicitation").is_some()
            {
                return self.perform_asking_client(caller, operation, arguments, &request, &context).await;
            }
            tool_result(self.gateway.perform(&caller, operation, arguments).await)
        };
        context
            .ct
            .run_until_cancelled(answering)
            .await
            .unwrap_or_else(|| Err(ErrorData::invalid_request("the request was cancelled", None)))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.gateway.changes.subscribe();
        if self.caller.is_some() {
            tokio::spawn(async move {
                while changes.changed().await.is_ok() && context.peer.notify_tool_list_changed().await.is_ok() {}
            });
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::default();
        accepted.tools_list_changed = requested.tools_list_changed;
        self.caller.as_ref().map(|_| accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.gateway.changes.subscribe();
        let announcing = async {
            while changes.changed().await.is_ok() && context.sink().notify_tool_list_changed().await.is_ok() {}
        };
        tokio::select! { () = announcing => {}, () = context.cancelled() => {} }
        Ok(())
    }
}

/// The SDK has parsed the arguments already, and a whole number past 64 bits shows only as a huge double.
fn exact(value: &Value) -> Result<(), String> {
    match value {
        Value::Number(number)
            if number.is_f64() && number.as_f64().is_some_and(|float| (9.2e18..1e40).contains(&float.abs())) =>
        {
            Err("a number has more digits than 64 bits hold and would be rounded; give it as a string".to_owned())
        }
        Value::Array(items) => items.iter().try_for_each(exact),
        Value::Object(properties) => properties.values().try_for_each(exact),
        _ => Ok(()),
    }
}
