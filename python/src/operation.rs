//! Everything that Python can ask of a router.

use std::time::Duration;

use futures::FutureExt;
use schemarouter::{Problem, ProblemKind, RouteId, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::planning::{self, Question};
use crate::{execution, retrieval, tools};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Register(tools::Tool),
    Import(tools::Import),
    Unregister(String),
    Contracts(String),
    Sources {},
    Convert { from: String, to: String },
    Retrieve(retrieval::Query),
    Eligibility(retrieval::Conditions),
    Plan(Question),
    Ask(Question),
    Run(execution::Execution),
    Mark { tool: String, endpoint: String, seconds: Option<f64> },
    Health {},
    Inspect {},
    Close {},
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    serde_json::from_str(text).map_err(|error| ProblemKind::Usage.because(error))
}

pub fn duration(seconds: f64) -> Result<Duration, Problem> {
    Duration::try_from_secs_f64(seconds).map_err(|error| ProblemKind::Usage.because(error))
}

pub async fn perform(router: Router, operation: String) -> Result<Value, Problem> {
    // The large futures are boxed, so that every small operation need not carry them.
    Ok(match parse(&operation)? {
        Operation::Register(tool) => tools::register(&router, tool)?,
        Operation::Import(import) => tools::import(&router, import).boxed().await?,
        Operation::Unregister(tool) => router.unregister(&tool).into(),
        Operation::Contracts(tool) => tools::contracts(&router.begin().await?, &tool),
        Operation::Sources {} => {
            router.wait_for_sources(Duration::MAX).await;
            json!(router.config().sources().collect::<Vec<_>>())
        }
        Operation::Convert { from, to } => {
            let units = &router.engine().current().snapshot().vocabulary().units.clone();
            let (from, to) = (units.unit(&from), units.unit(&to));
            let points = from.conversion_to(&to).ok().map(|conversion| ["0", "1"].map(|at| conversion.apply(at)));
            json!({"known": !from.is_label() && !to.is_label(), "points": points})
        }
        Operation::Retrieve(query) => retrieval::retrieve(&router, query).boxed().await?,
        Operation::Eligibility(conditions) => retrieval::eligibility(&router, conditions),
        Operation::Plan(question) => planning::plan(&router, question).boxed().await?,
        Operation::Ask(question) => json!(router.ask(question.into_request()).boxed().await),
        Operation::Run(plan) => json!(execution::run(&router, plan).boxed().await?),
        Operation::Mark { tool, endpoint, seconds } => {
            let period = seconds.map(duration).transpose()?;
            router.engine().state().mark_route(&RouteId::new(&tool, &endpoint), period).await;
            Value::Null
        }
        Operation::Health {} => {
            let run = router.begin().await?;
            let contracts = run.planner().snapshot().contracts().iter();
            contracts
                .map(|contract| json!([contract.id.source(), contract.id.endpoint(), run.health(contract)]))
                .collect()
        }
        Operation::Inspect {} => json!(router.inspect(false).await?),
        Operation::Close {} => {
            router.close().await;
            router.begin().await?;
            Value::Null
        }
    })
}
