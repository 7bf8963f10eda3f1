//! Broken documents, configuration and arguments: the cause, the place and the cure, and nothing sent.

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::project::{Project, Upstream, assert_error, data, parameter, pets, replying};

#[test]
fn a_slip_in_the_configuration_names_its_line_and_the_nearest_key() {
    for (config, words) in [
        ("[sources.a]\nkind = 'sql'\ndatabse = 'x'", &["line 3", "`databse`", "did you mean `database`"][..]),
        ("[sources.a]\nkind = 'opnapi'\nspec = 'x'", &["line 2", "did you mean `openapi`"]),
        ("[sources.a]\nkind = 'sql'\ndatabase = 'x'\ntimeout = 10", &["line 4", "\"10s\""]),
        ("[policy]\nwrites = 'yes'", &["line 2", "`allow`"]),
        ("[concepts.id]\npattern = '('", &["line 2", "regular expression"]),
        ("[routes.'b.x']", &["line 1", "no source `b`"]),
        ("[providers.oqdm]", &["did you mean `oqmd`"]),
        ("format = 2", &["upgrade"]),
        (
            "[sources.a]\nkind = 'sql'\ndatabase = 'x'\n[concepts.gap]\nunit = 'eV'\n[routes.'a.t']\nfields.gap = { unit = 'kg' }",
            &["line 7", "contradicts"],
        ),
    ] {
        let project = Project::new(config);
        assert_error(&project.json(&["inspect"]), "config", &[&["schemarouter.toml"], words].concat());
        assert_eq!(project.run(&["inspect"]).code, 2);
    }
}

#[test]
fn a_slip_beside_a_credential_does_not_show_it() {
    let outcome = Project::new("[sources.a]\nhedaers = { X-Key = 'hunter2-hunter2' }").run(&["inspect"]);
    assert!(
        outcome.stderr.contains("did you mean `headers`") && !outcome.stderr.contains("hunter2"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn a_broken_document_is_reported_with_its_place_while_other_sources_work() {
    let bomb: String = (1..30)
        .map(|level| format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(",")))
        .collect();
    for (name, text, words) in [
        ("bad.json", "{\"openapi\": \"3.0.0\",\n \"paths\": {,}}".to_owned(), "line 2"),
        ("bad.yaml", "openapi: 3.0.0\npaths:\n  a: [\n".to_owned(), "line"),
        ("bad.yaml", format!("openapi: 3.0.0\na0: &a0 [x]\n{bomb}"), "alias"),
        ("bad.json", "<html></html>".to_owned(), "HTML"),
        ("bad.json", "[".repeat(100_000), "bad.json"),
        ("bad.json", String::new(), "empty"),
    ] {
        let config = format!(
            "[sources.bad]\nkind = 'openapi'\nspec = '{name}'\n[sources.good]\nkind = 'sql'\ndatabase = 't.sql'"
        );
        let project =
            Project::new(&config).with(name, text).with("t.sql", "CREATE TABLE t (n INT); INSERT INTO t VALUES (1);");
        let inspection = project.json(&["inspect"]);
        assert_eq!(inspection["status"], "partial");
        assert_error(&inspection["sources"][0], "source", &[name, words]);
        assert_eq!(data(&project.call("good.t", json!({}))), json!([{"n": 1}]));
    }
}

#[tokio::test]
async fn a_flaw_costs_only_its_own_operation() {
    let upstream = Upstream::with(json!({"id": 1})).await;
    let mut document = upstream.document(pets());
    document["paths"]["/lost"] =
        json!({"get": {"operationId": "lost", "responses": replying(json!({"$ref": "#/components/schemas/Gone"}))}});
    document["paths"]["/loop"] =
        json!({"get": {"operationId": "loop", "responses": replying(json!({"$ref": "#/components/schemas/Loop"}))}});
    document["components"] = json!({"schemas": {"Loop": {"allOf": [{"$ref": "#/components/schemas/Loop"}]}}});
    let project = Project::api(&document, "");
    let source = &project.json(&["inspect"])["sources"][0];
    assert_eq!((&source["routes"], &source["skipped"][0]["endpoint"]), (&json!(4), &json!("lost")));
    assert!(source["skipped"][0]["reason"].as_str().unwrap().contains("Gone"));
    assert_eq!(data(&project.call("api.loop", json!({}))), json!({"id": 1}));
}

#[tokio::test]
async fn a_pattern_that_does_not_compile_is_reported_and_the_rest_is_still_checked() {
    let upstream = Upstream::with(json!({})).await;
    let tag = parameter("tag", "query", json!({"type": "string", "pattern": r"[\w- ]{,2}", "maxLength": 3}));
    let code = parameter("code", "query", json!({"type": "string", "pattern": r"^(?!x)\p{Ll}+$"}));
    let note = parameter("note", "query", json!({"type": "string", "pattern": r"[\p{all}]*"}));
    let paths = json!({"/pets": {"get": {"operationId": "find", "parameters": [tag, code, note]}}});
    let project = Project::api(&upstream.document(paths), "");
    let source = &project.json(&["inspect", "--check"])["sources"][0];
    assert!(["{,2}", "{all}"].iter().all(|pattern| source["notes"].to_string().contains(pattern)), "{source}");
    assert_eq!(project.call("api.find", json!({"tag": "abc", "code": "ab"}))["status"], "ok");
    for arguments in [json!({"tag": "abcd"}), json!({"code": "xy"})] {
        assert_eq!(project.call("api.find", arguments)["status"], "refused");
    }
}

#[tokio::test]
async fn files_as_other_systems_save_them_read_the_same() {
    let upstream = Upstream::with(json!({"name": "Rex"})).await;
    let config = "[sources.api]\nkind = 'openapi'\nspec = 'api.json'\nheaders = { X-Key = '${SHOP_KEY}' }\n";
    let files = [
        ("schemarouter.toml", config.to_owned()),
        ("api.json", format!("{:#}", upstream.document(pets()))),
        (".env", "SHOP_KEY=abcdefgh\n".to_owned()),
        ("q.jsonl", "\n{\"id\": 1, \"query\": \"name of pet 7\"}\n\n".to_owned()),
    ];
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    type Saver<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let savers: [Saver<'_>; 2] =
        [&|text| windows(text).into_bytes(), &|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()];
    for save in savers {
        let project = files.iter().fold(Project::new(""), |project, (name, text)| project.with(name, save(text)));
        assert_eq!(data(&project.json(&["ask", "--batch", "q.jsonl"]))["name"], "Rex");
    }
    assert!(upstream.requests().await.iter().all(|request| request.headers["x-key"] == "abcdefgh"));
}

#[tokio::test]
async fn input_past_a_limit_is_refused() {
    let upstream =
        Upstream::answering(ResponseTemplate::new(200).set_body_raw(vec![b' '; (64 << 20) + 1], "application/json"))
            .await;
    let project = Project::api(&upstream.document(pets()), "");
    assert_error(&project.call("api.getPet", json!({"id": 1})), "invalid_reply", &["64 MB"]);
    upstream
        .first(1, ResponseTemplate::new(200).set_body_raw("[".repeat(5000) + &"]".repeat(5000), "application/json"))
        .await;
    assert_error(&project.call("api.getPet", json!({"id": 1})), "invalid_reply", &["128 levels"]);
    assert_error(&project.json(&["search", &"pet ".repeat(2000)]), "usage", &["4096"]);

    std::fs::File::create(project.path("api.json")).unwrap().set_len((256 << 20) + 1).unwrap();
    assert_error(&project.json(&["search", "pet"]), "source", &["256 MB"]);
}

#[test]
fn wrong_usage_is_json_too_and_a_bad_line_does_not_stop_a_batch() {
    let project = Project::new("")
        .with("t.sql", "CREATE TABLE pets (name TEXT);")
        .with("q.jsonl", "{\"id\": 1, \"query\": \"pets\"}\nnonsense\n{\"id\": 3, \"query\": \"pets\"}");
    assert_error(&project.json(&["ask"]), "usage", &["QUESTION"]);
    let outcome = project.run(&["--source", "t.sql", "search", "--batch", "q.jsonl"]);
    let lines: Vec<serde_json::Value> =
        outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((outcome.code, &lines[0]["status"], &lines[2]["id"]), (2, &json!("ok"), &json!(3)));
    assert_error(&lines[1], "usage", &["line 2"]);
}

#[tokio::test]
async fn text_from_a_source_cannot_steer_the_terminal() {
    let upstream = Upstream::with(json!({"name": "\u{1b}[2JRex"})).await;
    let printed = Project::api(&upstream.document(pets()), "").run(&["ask", "name of pet 7"]).stdout;
    assert!(printed.contains("Rex") && printed.contains("api.getPet") && !printed.contains('\u{1b}'), "{printed}");
}

#[test]
fn the_schema_for_editors_takes_the_examples_and_rejects_a_misspelt_key() {
    let schema: serde_json::Value = serde_json::from_str(&Project::new("").run(&["schema"]).stdout).unwrap();
    let fits = |text: &str| jsonschema::validate(&schema, &toml::from_str(text).unwrap()).map_err(|e| e.to_string());
    for example in ["materials", "orders"] {
        let path = crate::project::repository().join("examples").join(example).join("schemarouter.toml");
        assert_eq!(fits(&std::fs::read_to_string(path).unwrap()), Ok(()));
    }
    assert!(fits("[sources.api]\nkind = 'openapi'\nspecc = 'api.json'").is_err());
}
