//! Seeded nonsense for the parsers of questions, units, formulas and documents. None of it may panic.
//!
//! `ROUNDS=1000000` makes a long run of it.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use schemarouter::{Call, Config, Router, Status};
use serde_json::{Value, json};

const PIECES: &str = "band gap density of GaAs Ca(OH)2 ((( ) H99999999999999999999 at 300 K °C eV meV/Å^-3 m^999 1e999 -0 . , \
    between and above below not but in since last 99999 days 2026-02-30 9999-12-31 \" ' 's / % é 東京 İ \u{301} ² order total \
    status id 1042 # top first the what is by from to $ ? = > <= yesterday week January -5 0.0000001 a/b x@y.z";

fn rounds() -> u64 {
    std::env::var("ROUNDS").map_or(300, |rounds| rounds.parse().unwrap())
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn nonsense(rng: &mut Rng) -> String {
    let pieces: Vec<_> = PIECES.split_whitespace().collect();
    (0..rng.usize(1..14))
        .map(|_| pieces[rng.usize(..pieces.len())].to_owned() + if rng.u8(..5) > 0 { " " } else { "" })
        .collect()
}

fn document() -> Value {
    let order = json!({"type": "object", "required": ["id"], "properties": {
        "id": {"type": "integer"}, "total": {"type": "number", "x-unit": "kg"}, "next": {"$ref": "#/components/schemas/Order"}}});
    let reply = json!({"200": {"description": "", "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Order"}}}}});
    let query = |name, schema| json!({"name": name, "in": "query", "schema": schema});
    json!({"openapi": "3.0.3", "components": {"schemas": {"Order": order}}, "paths": {
        "/orders/{id}": {"get": {"responses": reply, "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}]}},
        "/orders": {"get": {"summary": "List orders", "responses": reply, "parameters": [
            query("since", json!({"type": "string", "format": "date-time"})), query("limit", json!({"type": "integer"})),
            query("status", json!({"enum": ["open", "not_open"]})), query("created", json!({"type": "integer", "format": "unix-time"}))]}},
    }})
}

async fn serving(document: &Value) -> Option<Router> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("api.json"), document.to_string()).unwrap();
    let config = Config::parse("[sources.api]\nkind = 'openapi'\nspec = 'api.json'", folder.path()).unwrap();
    Router::builder(config).build().await.ok()
}

#[tokio::test]
async fn any_question_or_condition_gets_a_status() {
    let (mapped, raw) = (Router::open(example("materials")).await.unwrap(), serving(&document()).await.unwrap());
    for seed in 0..rounds() {
        let text = nonsense(&mut Rng::with_seed(seed));
        let answer = mapped.ask(text.as_str()).await;
        assert_ne!(answer.status, Status::Failed, "{text}: {:?}", answer.error);
        assert!(raw.plan(text.as_str()).await.is_ok() && raw.search(text.as_str()).await.is_ok(), "{text}");
        let answer =
            mapped.call(Call { conditions: Some(format!("gap_mev > {text}")), ..Call::new("handbook.gaps") }).await;
        assert!(answer.status == Status::Ok || answer.error.is_some(), "{text}");
    }
}

fn damage(value: &mut Value, rng: &mut Rng) {
    let inner: Vec<_> = match value {
        Value::Object(properties) => properties.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    for value in inner {
        match rng.u8(..150) {
            0 => *value = Value::Null,
            1 => *value = nonsense(rng).into(),
            2 => *value = json!([value.take()]),
            3 => *value = json!({"$ref": rng.choice(["#", "#/paths", "#/components/schemas/Order", "#/nowhere"])}),
            4 => *value = json!({"allOf": [{"$ref": "#/components/schemas/Order"}, value.take()]}),
            _ => damage(value, rng),
        }
    }
}

#[tokio::test]
async fn a_damaged_document_loads_or_is_reported() {
    let mut loaded = 0;
    for seed in 0..rounds() {
        let mut document = document();
        damage(&mut document, &mut Rng::with_seed(seed));
        let Some(router) = serving(&document).await else { continue };
        if let Ok(inspection) = router.inspect(true).await {
            loaded += inspection.sources[0].routes;
            assert!(router.plan("total of order 5").await.is_ok() || inspection.sources[0].routes == 0, "seed {seed}");
        }
    }
    assert!(loaded as u64 > rounds());
}
