//! The servers in the configuration file of Claude, Cursor or VS Code.

use std::path::Path;

use schemarouter::contract::text;
use serde_json::Value;
use toml_edit::{Array, InlineTable, Table, value};

/// Each server's table, and why any was left out.
pub(super) type Servers = (Vec<(String, Table)>, Vec<String>);

pub(super) fn servers(written: &str, file: &Path) -> Result<Servers, String> {
    let document: Value = json5::from_str(written).map_err(|error| {
        // The parser's message may quote the line, and with it a secret.
        format!(
            "not valid JSON{}; mend it there",
            error.position().map(|at| format!(" at line {}", at.line + 1)).unwrap_or_default()
        )
    })?;
    let listed = [&document["mcpServers"], &document["servers"], &document["mcp"]["servers"]]
        .into_iter()
        .find_map(Value::as_object);
    let folder = std::path::absolute(file).ok().and_then(|file| {
        file.ancestors()
            .skip(1)
            .find(|folder| !folder.ends_with(".vscode") && !folder.ends_with(".cursor"))
            .map(Path::to_owned)
    });
    let workspace = folder.unwrap_or_default().display().to_string();
    let (mut tables, mut left_out) = (Vec::new(), Vec::new());
    for (name, server) in
        listed.ok_or("it has no `mcpServers` or `servers`; give your MCP client's configuration file")?
    {
        match table(server, &workspace) {
            Ok(table) => tables.push((name.clone(), table)),
            Err(why) => left_out.push(format!("`{name}` was left out: {why}")),
        }
        let unread = ["cwd", "envFile"].into_iter().filter(|key| server.get(key).is_some());
        left_out.extend(unread.map(|key| format!("the `{key}` of `{name}` was not taken over; a server starts in the configuration's folder, with its `env`")));
    }
    Ok((tables, left_out))
}

fn table(server: &Value, workspace: &str) -> Result<Table, &'static str> {
    let own = |written: &Value| own_variables(&text::plain(written), workspace);
    let mut table = Table::new();
    table["kind"] = value("mcp");
    match (server.get("command"), server.get("url").or(server.get("serverUrl"))) {
        _ if server["disabled"] == true => return Err("it is disabled"),
        _ if server["type"] == "sse" => {
            return Err(
                "it uses the retired SSE transport; `add` its Streamable HTTP address, which often ends in /mcp",
            );
        }
        (Some(command), _) if Path::new(&own(command)).file_stem().is_some_and(|name| name == "schemarouter") => {
            return Err("it is this gateway");
        }
        (Some(command), _) => table["command"] = value(own(command)),
        (None, Some(url)) => table["url"] = value(own(url)),
        (None, None) => return Err("it has neither `command` nor `url`"),
    }
    if let Some(arguments) = server["args"].as_array().filter(|arguments| !arguments.is_empty()) {
        table["args"] = value(arguments.iter().map(own).collect::<Array>());
    }
    for key in ["env", "headers"] {
        if let Some(named) = server[key].as_object().filter(|named| !named.is_empty()) {
            table[key] =
                value(named.iter().map(|(name, written)| (name.clone(), own(written))).collect::<InlineTable>());
        }
    }
    Ok(table)
}

/// An editor's variables as this program's.
fn own_variables(written: &str, workspace: &str) -> String {
    let written =
        written.replace("${workspaceFolder}", workspace).replace("${userHome}", "${HOME}").replace("${env:", "${");
    let mut pieces = written.split("${input:");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let (id, rest) = piece.split_once('}').unwrap_or((piece, ""));
        format!("{done}${{{}}}{rest}", super::secrets::variable_name(id))
    })
}
