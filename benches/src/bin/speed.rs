//! Times loading, searching, planning, the gate and a large reply, each beside its floor. Prints one JSON object.
//!
//! Usage: speed DOCUMENT QUESTIONS

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use schemarouter::contract::{Output, Parameter, Route, Schema, Source};
use schemarouter::runtime::{Authorized, Binding, CallError, Limits, Link, Reply};
use schemarouter::{Call, Config, Effect, Labelled, Router, Status};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;
const CALLS: usize = 20_000;
const REPLY_BYTES: usize = 10 << 20;

#[tokio::main]
async fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [document, questions] = arguments.as_slice() else { return Err("usage: speed DOCUMENT QUESTIONS".into()) };
    let config = format!("[sources.api]\nkind = 'openapi'\nspec = {}", json!(document));
    let load = async || -> Outcome<Router> { Ok(Router::builder(Config::parse(&config, "")?).build().await?) };

    // The first load is the only thing that has touched memory so far.
    let router = load().await?;
    let peak_megabytes = peak_megabytes();
    let questions: Vec<Labelled> =
        std::fs::read_to_string(questions)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let search = median(&questions, async |asked| Ok(router.search(asked.query.as_str()).await?)).await?;
    let plan = async |asked: &Labelled| -> Outcome<_> { Ok(router.plan(asked.query.as_str()).await?) };
    let (first_plan, later_plan) = (median(&questions, plan).await?, median(&questions, plan).await?);
    let parse = median(0..ROUNDS, async |_| Ok(serde_json::from_slice::<Value>(&std::fs::read(document)?)?)).await?;
    let (reply_parse, reply) = large_reply().await?;
    let seconds = json!({
        "document_parse": parse, "load": median(0..ROUNDS, async |_| load().await).await?, "search": search,
        "first_plan": first_plan, "later_plan": later_plan, "call": no_op().await?,
        "reply_parse": reply_parse, "reply": reply,
    });
    println!("{}", json!({"seconds": seconds, "peak_megabytes": peak_megabytes}));
    Ok(())
}

/// The median seconds of `work` over `inputs`, without the time to free its result.
async fn median<I, T>(inputs: impl IntoIterator<Item = I>, work: impl AsyncFn(I) -> Outcome<T>) -> Outcome<f64> {
    let mut seconds = Vec::new();
    for input in inputs {
        let started = Instant::now();
        let _result = std::hint::black_box(work(input).await?);
        seconds.push(started.elapsed().as_secs_f64());
    }
    seconds.sort_by(f64::total_cmp);
    seconds.get(seconds.len() / 2).copied().ok_or_else(|| "there is nothing to time".into())
}

/// Only Linux reports it.
fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}

/// Parses its text anew for each call, as a transport would.
struct Canned(String);

#[async_trait]
impl Binding for Canned {
    async fn call(&self, _: Authorized<'_>) -> Result<Reply, CallError> {
        Reply::from_json(&self.0)
    }
}

async fn serving(output: Value, text: &str) -> Outcome<Router> {
    let router = Router::builder(Config::parse("", "")?).build().await?;
    let source = Arc::new(Source::new("bench", "canned"));
    let schema = Schema::standalone(json!({"type": "integer"}));
    let route = Route {
        parameters: vec![Parameter { name: "n".to_owned(), required: true, schema }],
        outputs: vec![Output { when: "always".to_owned(), schema: Schema::standalone(output) }],
        ..Route::new(&source, "read", Effect::Read)
    };
    router.register(source, vec![route], Link::Bound(Arc::new(Canned(text.to_owned()))), Limits::default());
    Ok(router)
}

async fn called(router: &Router, call: Call) -> Outcome<schemarouter::Answer> {
    let answer = router.call(call).await;
    if answer.status == Status::Ok { Ok(answer) } else { Err(format!("{:?}", answer.error).into()) }
}

async fn no_op() -> Outcome<f64> {
    let router = serving(json!({"type": "integer"}), "1").await?;
    median(0..CALLS, async |n| called(&router, Call::new("bench.read").argument("n", n)).await).await
}

/// The seconds to parse and free a large reply, and to take two of its fields through the gate.
async fn large_reply() -> Outcome<(f64, f64)> {
    let record = |id: usize| json!({"id": id, "name": format!("record {id}"), "price": 1.5, "tags": ["a", "b"], "owner": {"login": "someone"}});
    let text = Value::from_iter((0..REPLY_BYTES / record(10_000).to_string().len()).map(record)).to_string();
    let properties = json!({
        "id": {"type": "integer"}, "name": {"type": "string"}, "price": {"type": "number"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "owner": {"type": "object", "properties": {"login": {"type": "string"}}},
    });
    let router =
        serving(json!({"type": "array", "items": {"type": "object", "properties": properties}}), &text).await?;
    let call = Call { fields: vec!["id".to_owned(), "price".to_owned()], ..Call::new("bench.read").argument("n", 1) };
    let parse = median(0..ROUNDS, async |_| Ok(serde_json::from_str::<Value>(&text).map(drop)?)).await?;
    Ok((parse, median(0..ROUNDS, async |_| called(&router, call.clone()).await.map(drop)).await?))
}
