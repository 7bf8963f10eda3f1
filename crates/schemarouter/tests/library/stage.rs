//! Sources that a test scripts.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use schemarouter::contract::{Effect, Parameter, Route, Schema, Source};
use schemarouter::runtime::{Authorized, Binding, CallError, Limits, Link, Reply};
use schemarouter::{Arguments, Builder, Config, Router};
use serde_json::{Value, json};

type Script = Box<dyn Fn(Arguments) -> BoxFuture<'static, Result<Value, CallError>> + Send + Sync>;

/// A binding that answers by a script, and records the arguments of each call.
pub struct Scripted {
    script: Script,
    calls: Mutex<Vec<Arguments>>,
}

impl Scripted {
    pub fn new<F: Future<Output = Result<Value, CallError>> + Send + 'static>(
        script: impl Fn(Arguments) -> F + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { script: Box::new(move |arguments| script(arguments).boxed()), calls: Mutex::default() })
    }

    pub fn answering(body: Value) -> Arc<Self> {
        Self::new(move |_| std::future::ready(Ok(body.clone())))
    }

    pub fn calls(&self) -> Vec<Arguments> {
        self.calls.lock().unwrap().clone()
    }
}

#[async_trait]
impl Binding for Scripted {
    async fn call(&self, call: Authorized<'_>) -> Result<Reply, CallError> {
        self.calls.lock().unwrap().push(call.arguments().clone());
        (self.script)(call.arguments().clone()).await.map(|body| Reply { bytes: 10, ..Reply::new(body) })
    }
}

pub fn config(text: &str) -> Config {
    Config::parse(text, "").unwrap()
}

pub fn builder(text: &str) -> Builder {
    Router::builder(config(text))
}

/// Registers `NAME.read` and `NAME.write`, each with an optional integer `n`.
pub fn register(router: &Router, name: &str, binding: &Arc<Scripted>, limits: Limits) {
    let source = Arc::new(Source::new(name, "test"));
    let route = |endpoint, effect| Route {
        parameters: vec![Parameter {
            name: "n".to_owned(),
            required: false,
            schema: Schema::standalone(json!({"type": "integer"})),
        }],
        ..Route::new(&source, endpoint, effect)
    };
    router.register(
        Arc::clone(&source),
        vec![route("read", Effect::Read), route("write", Effect::Write)],
        Link::Bound(Arc::clone(binding) as _),
        limits,
    );
}

pub fn unavailable() -> CallError {
    CallError::Status { status: 503, retry_after: None, body: String::new() }
}
