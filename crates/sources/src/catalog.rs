//! A saved `tools/list` result: searchable, with no binding.

use schemarouter_contract::Problem;
use schemarouter_runtime::Link;
use serde_json::Value;

use crate::tools::Tools;
use crate::{Loaded, Location, Settings};

/// The routes of the `tools/list` result that was read from `location`.
pub fn import_tool_list(document: &Value, location: &Location, settings: &Settings) -> Result<Loaded, Problem> {
    let tools = [&document["tools"], &document["result"]["tools"], document].into_iter().find_map(Value::as_array);
    let tools = tools.ok_or_else(|| {
        location.problem("it has no `tools` list; save the result of `tools/list`, or check the source's `kind`")
    })?;
    let Tools { routes, skipped, notes } = Tools::import(tools, settings, &Value::Null);
    Ok(Loaded {
        routes,
        skipped,
        notes,
        link: Link::Unbound("its source is a saved catalogue; configure the live source to call it".to_owned()),
    })
}
