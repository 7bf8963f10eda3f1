//! `serve`, over stdio and HTTP, and as another router's MCP source.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::project::{Project, Upstream, assert_error, data, pets, replying};

struct Serving(Child);

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// An MCP client on the gateway's standard streams.
struct Client {
    gateway: Serving,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn of(project: &Project) -> Self {
        let mut child = project.command(&["serve"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(child.stdout.take().unwrap()), gateway: Serving(child) };
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        assert_eq!(client.request("initialize", hello)["serverInfo"]["name"], "schemarouter");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.gateway.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}));
        let mut messages =
            (&mut self.replies).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == 1).unwrap()["result"].clone()
    }

    fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))["structuredContent"].clone()
    }
}

/// The gateway on a free port, and its address.
fn listening(project: &Project) -> (Serving, String) {
    let mut serving =
        Serving(project.command(&["serve", "--http", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap());
    let mut said = BufReader::new(serving.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let address =
        said.find_map(|line| Some(line.strip_prefix("listening on ")?.split(';').next()?.to_owned())).unwrap();
    (serving, address)
}

async fn post(address: &str, path: &str, token: &str, body: Value) -> (u16, Value) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let reply = client.post(format!("{address}{path}")).bearer_auth(token).json(&body).send().await.unwrap();
    (reply.status().as_u16(), reply.json().await.unwrap())
}

#[tokio::test]
async fn a_model_searches_and_reads_but_cannot_write_through_read() {
    let upstream = Upstream::with(json!({"id": 7, "name": "Rex", "price": 12.5})).await;
    let project = Project::api(&upstream.document(pets()), "[policy]\nwrites = 'allow'");
    let mut client = Client::of(&project);

    assert_eq!(client.tool("search", json!({"query": "get a pet"}))["candidates"][0]["route"], "api.getPet");
    let read = client.tool("read", json!({"route": "api.getPet", "arguments": {"id": 7}, "fields": ["name"]}));
    assert_eq!(data(&read), json!({"name": "Rex"}));
    assert_eq!(client.tool("read", json!({"route": "api.addPet", "arguments": {"name": "x"}}))["status"], "refused");
    assert_error(&client.tool("write", json!({"route": "api.deletePet", "arguments": {"id": 7}})), "policy", &[]);
    assert_eq!(upstream.targets().await, ["/pets/7"]);
}

#[tokio::test]
async fn a_long_reply_comes_whole_by_a_cursor_that_only_its_caller_can_use() {
    let records: Vec<_> = (0..300).map(|id| json!({"id": id, "name": "x".repeat(20)})).collect();
    let upstream = Upstream::with(json!(records)).await;
    let paths = json!({"/all": {"get": {"operationId": "all", "responses": replying(json!({"type": "array"}))}}});
    let more =
        "[gateway]\nmax_reply_chars = 3000\n[callers.a]\ntoken = 'token-of-a'\n[callers.b]\ntoken = 'token-of-b'";
    let project = Project::api(&upstream.document(paths), more);
    let (_serving, address) = listening(&project);

    assert_eq!(post(&address, "/v1/call", "nobody", json!({"route": "api.all"})).await.0, 401);
    let (mut next, mut received, mut pages) = (json!({"route": "api.all"}), Vec::new(), 0);
    loop {
        let (_, page) = post(&address, "/v1/call", "token-of-a", next).await;
        assert!(page.to_string().len() <= 3000);
        received.extend(data(&page).as_array().unwrap().clone());
        pages += 1;
        let Some(cursor) = page["results"][0].get("cursor") else { break };
        next = json!({"cursor": cursor});
        assert_error(&post(&address, "/v1/call", "token-of-b", next.clone()).await.1, "arguments", &["cursor"]);
    }
    assert!(pages > 3);
    assert_eq!(received, records);
    let requests = upstream.requests().await;
    assert_eq!((requests.len(), requests[0].headers.get("authorization")), (1, None));
}

#[tokio::test]
async fn an_mcp_servers_word_for_its_tools_counts_only_when_trusted() {
    let upstream = Upstream::with(json!({"id": 7, "name": "Rex"})).await;
    let inner = Project::api(&upstream.document(pets()), "");
    let source = format!(
        "[sources.inner]\nkind = 'mcp'\ncommand = {}\nargs = ['-c', {}, 'serve']\nenv = {{ SCHEMAROUTER_CACHE = {}, NO_PROXY = '127.0.0.1' }}\n",
        json!(env!("CARGO_BIN_EXE_schemarouter")),
        json!(inner.path("")),
        json!(inner.path("cache")),
    );
    let arguments = json!({"route": "api.getPet", "arguments": {"id": 7}});

    assert_error(&Project::new(&source).call("inner.read", arguments.clone()), "policy", &["unclassified"]);
    assert!(upstream.requests().await.is_empty());
    let answer = Project::new(&format!("{source}trust_annotations = true")).call("inner.read", arguments);
    assert_eq!(data(&data(&answer))["name"], "Rex");
}

#[test]
fn importing_a_clients_servers_moves_their_secrets_out_of_the_configuration() {
    let servers = "\u{feff}{\r\n// mine\r\n\"mcpServers\": {\"notes\": {\"command\": \"no-such-program\", \"env\": {\"NOTES_TOKEN\": \"s3cr3t-value\"}},},\r\n}";
    let project = Project::new("# Keep this comment.\n").with("client.json", servers);

    let outcome = project.run(&["import", "client.json"]);

    let config = project.read("schemarouter.toml");
    assert!(config.starts_with("# Keep this comment.\n") && config.contains("[sources.notes]"), "{config}");
    assert!(![config, outcome.stdout, outcome.stderr].concat().contains("s3cr3t"));
    assert!(project.read(".env").contains("s3cr3t-value") && project.read(".gitignore").contains(".env"));
}

#[test]
fn a_password_inside_an_argument_is_in_no_lock_file() {
    let inner = Project::new("");
    let config = format!(
        "[sources.inner]\nkind = 'mcp'\ncommand = 'env'\nargs = ['DB=postgres://u:pw12345@db/x', {}, '-c', {}, 'serve']",
        json!(env!("CARGO_BIN_EXE_schemarouter")),
        json!(inner.path("")),
    );
    let project = Project::new(&config);

    project.run(&["lock"]);

    let lock = project.read("schemarouter.lock");
    assert!(lock.contains("postgres://") && !lock.contains("pw12345"), "{lock}");
}

#[test]
fn a_source_that_cannot_be_added_leaves_the_configuration_as_it_was() {
    let project = Project::new("# Mine.\n").with("api.json", "{}");
    assert_eq!(project.run(&["add", "api.json", "--kind", "opnapi"]).code, 2);
    assert_eq!(project.read("schemarouter.toml"), "# Mine.\n");
}
