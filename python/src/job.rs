//! An operation under way, as Python polls it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};

use futures::channel::{mpsc, oneshot};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use pyo3::prelude::*;
use schemarouter::runtime::lock;
use schemarouter::{Problem, ProblemKind};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::host::{Message, OUTBOX, Response};

struct Work {
    outcome: BoxFuture<'static, Result<Value, Problem>>,
    messages: mpsc::UnboundedReceiver<Message>,
    waiting: HashMap<usize, oneshot::Sender<Response>>,
    asked: usize,
}

/// Calls a Python function when the job is worth polling again.
struct Bell(Py<PyAny>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // It fails only when the interpreter or the event loop is gone, and then nobody is waiting.
        Python::try_attach(|py| drop(self.0.call0(py)));
    }
}

/// An operation under way.
#[pyclass(frozen)]
pub struct Job {
    runtime: &'static Runtime,
    waker: Waker,
    work: Mutex<Option<Work>>,
}

impl Job {
    pub fn new(
        runtime: &'static Runtime,
        operation: impl Future<Output = Result<Value, Problem>> + Send + 'static,
        background: bool,
        wake: Py<PyAny>,
    ) -> Self {
        let (outbox, messages) = mpsc::unbounded();
        let mut outcome = OUTBOX.scope(outbox, operation).boxed();
        if background {
            // Dropping the handle stops the task.
            let (task, handle) = outcome.remote_handle();
            runtime.spawn(task);
            outcome = handle.boxed();
        }
        let work = Work { outcome, messages, waiting: HashMap::new(), asked: 0 };
        Self { runtime, waker: Arc::new(Bell(wake)).into(), work: Mutex::new(Some(work)) }
    }

    /// Taken only without the GIL, since whoever holds it may ring the bell.
    fn work(&self) -> MutexGuard<'_, Option<Work>> {
        lock(&self.work)
    }

    fn advance(&self) -> Vec<Value> {
        let _entered = self.runtime.enter();
        let mut held = self.work();
        let Some(work) = held.as_mut() else {
            return vec![json!({"type": "failed", "problem": ProblemKind::Usage.because("the request is over")})];
        };
        let outcome = work.outcome.poll_unpin(&mut Context::from_waker(&self.waker));
        let mut said = Vec::new();
        while let Poll::Ready(Some(Message { mut body, respond })) =
            work.messages.poll_next_unpin(&mut Context::from_waker(&self.waker))
        {
            if let Some(respond) = respond {
                work.asked += 1;
                work.waiting.insert(work.asked, respond);
                body["id"] = work.asked.into();
            }
            said.push(body);
        }
        if let Poll::Ready(outcome) = outcome {
            *held = None;
            said.push(match outcome {
                Ok(value) => Value::from_iter([("type", "done".into()), ("value", value)]),
                Err(problem) => json!({"type": "failed", "problem": problem}),
            });
        }
        said
    }
}

#[pymethods]
impl Job {
    /// A JSON array of what has happened since the last poll. It ends in `done` or `failed` once the job is over.
    fn poll(&self, py: Python<'_>) -> String {
        py.detach(|| Value::from(self.advance()).to_string())
    }

    /// Answers the message `id`.
    fn respond(&self, py: Python<'_>, id: usize, verdict: String, text: String) {
        py.detach(|| {
            let waiting = self.work().as_mut().and_then(|work| work.waiting.remove(&id));
            // A call that has timed out no longer listens.
            drop(waiting.map(|respond| respond.send(Response { verdict, text })));
        });
    }

    /// Stops the operation and its upstream calls.
    fn cancel(&self, py: Python<'_>) {
        py.detach(|| {
            let _entered = self.runtime.enter();
            drop(self.work().take());
        });
    }
}
