//! A source kind of your own, in one trait: `cargo run -p schemarouter --example adapter`.
//!
//! The adapter only describes and calls. Mapping, units, policy and validation are the router's.

use std::sync::Arc;

use async_trait::async_trait;
use schemarouter::contract::{Output, Parameter, Route, Schema};
use schemarouter::runtime::{Authorized, Binding, CallError, Link, Reply};
use schemarouter::sources::{Adapter, Loaded, Settings};
use schemarouter::{Builder, Config, Effect, Problem, Router};
use serde_json::json;

const CONFIG: &str = r#"
    [sources.house]
    kind = "thermometers"
    probe = { endpoint = "reading", arguments = { room = "cellar" } }

    [concepts]
    room = { values = { kitchen = [], cellar = [] } }
    temperature = { unit = "°C" }

    [routes."house.reading"]
    parameters.room = "room"
    fields.temperature = { path = "fahrenheit", unit = "°F" }
"#;

struct Thermometers;

#[async_trait]
impl Adapter for Thermometers {
    async fn load(&self, settings: &Settings) -> Result<Loaded, Problem> {
        let room = Schema::standalone(json!({"type": "string"}));
        let reading = Schema::standalone(json!({"type": "object", "properties": {"fahrenheit": {"type": "number"}}}));
        let route = Route {
            parameters: vec![Parameter { name: "room".to_owned(), required: true, schema: room }],
            outputs: vec![Output { when: "always".to_owned(), schema: reading }],
            ..Route::new(&settings.source, "reading", Effect::Read)
        };
        Ok(Loaded { routes: vec![route], skipped: Vec::new(), notes: Vec::new(), link: Link::Bound(Arc::new(Self)) })
    }
}

#[async_trait]
impl Binding for Thermometers {
    async fn call(&self, call: Authorized<'_>) -> Result<Reply, CallError> {
        let is_cellar = call.arguments().get("room").is_some_and(|room| room == "cellar");
        Ok(Reply::new(json!({"fahrenheit": if is_cellar { 50 } else { 68 }})))
    }
}

fn builder() -> Result<Builder, Problem> {
    Ok(Router::builder(Config::parse(CONFIG, "")?).adapter("thermometers", Thermometers))
}

async fn ask(question: &str) -> Result<serde_json::Value, Problem> {
    Ok(json!(builder()?.build().await?.ask(question).await))
}

#[tokio::main]
async fn main() -> Result<(), Problem> {
    println!("{:#}", ask("temperature of the cellar").await?);
    Ok(())
}

#[cfg(test)]
#[tokio::test]
async fn the_reading_comes_in_the_concepts_unit() {
    let answer = ask("temperature of the cellar").await.unwrap();
    assert_eq!(answer["results"][0]["data"][0]["temperature"].as_f64(), Some(10.0), "{answer}");
}

#[cfg(test)]
#[tokio::test]
async fn it_does_what_every_adapter_must() {
    let report = builder().unwrap().check("house").await.unwrap().report();
    assert_eq!(report.status, schemarouter::Status::Ok, "{report:#?}");
}
