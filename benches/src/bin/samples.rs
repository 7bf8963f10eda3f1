//! Prints the planner's features for each labelled question, as JSON Lines, for `fit.py`.
//!
//! Usage: samples DOCUMENT QUESTIONS [MODEL]

use schemarouter::{Config, Labelled, Request, Router};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [document, questions, model @ ..] = arguments.as_slice() else {
        return Err("usage: samples DOCUMENT QUESTIONS [MODEL]".into());
    };
    let model = model.first().map_or("none", String::as_str);
    let config =
        format!("[sources.api]\nkind = 'openapi'\nspec = {}\n[search]\nmodel = {}", json!(document), json!(model));
    let run = Router::builder(Config::parse(&config, "")?).build().await?.begin().await?;
    for line in std::fs::read_to_string(questions)?.lines() {
        let question: Labelled = serde_json::from_str(line)?;
        let gold = question.gold.first().and_then(|gold| run.planner().snapshot().find(&format!("api.{gold}")).ok());
        println!("{}", json!(run.planner().sample(&Request::new(question.query), gold)?));
    }
    Ok(())
}
