//! Calls that wait for the operator. They are kept in the shared state, so any replica can decide on them.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use schemarouter::runtime::{State, StoreError};
use schemarouter::{ApprovalRequest, Approver};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

const KEY: &str = "approvals";
const MAX_WAITING: usize = 256;
const KEEP_FOR: Duration = Duration::from_secs(24 * 3600);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// A question for the person at an MCP client, and where the answer goes.
pub(crate) type ClientQuestion = (ApprovalRequest, oneshot::Sender<bool>);

tokio::task_local! {
    /// Set while a call runs whose client may approve it.
    pub(crate) static CLIENT: mpsc::UnboundedSender<ClientQuestion>;
}

#[derive(Serialize, Deserialize)]
struct Waiting {
    request: ApprovalRequest,
    approved: Option<bool>,
}

#[derive(Default)]
pub(crate) struct Approvals(OnceLock<Arc<State>>);

async fn change<R>(state: &State, edit: impl Fn(&mut Vec<Waiting>) -> R + Sync) -> Result<R, StoreError> {
    let edit = |stored: &mut Option<Vec<Waiting>>| {
        let mut waiting = stored.take().unwrap_or_default();
        waiting.retain(|entry| entry.request.expires > Timestamp::now());
        let outcome = edit(&mut waiting);
        *stored = Some(waiting).filter(|waiting| !waiting.is_empty());
        outcome
    };
    state.update(KEY, KEEP_FOR, edit).await
}

impl Approvals {
    pub fn keep_in(&self, state: Arc<State>) {
        self.0.get_or_init(|| state);
    }

    fn state(&self) -> Result<&Arc<State>, StoreError> {
        self.0.get().ok_or_else(|| StoreError("the gateway is still starting".to_owned()))
    }

    pub async fn pending(&self) -> Result<Vec<ApprovalRequest>, StoreError> {
        change(self.state()?, |waiting| {
            waiting.iter().filter(|entry| entry.approved.is_none()).map(|entry| entry.request.clone()).collect()
        })
        .await
    }

    /// Decides on one call, and says whether it was still waiting.
    pub async fn decide(&self, id: &str, approved: bool) -> Result<bool, StoreError> {
        let decide = |waiting: &mut Vec<Waiting>| {
            waiting
                .iter_mut()
                .find(|entry| entry.request.id == id && entry.approved.is_none())
                .map(|entry| entry.approved = Some(approved))
                .is_some()
        };
        change(self.state()?, decide).await
    }

    async fn wait_for_operator(&self, request: &ApprovalRequest) -> Result<Option<bool>, StoreError> {
        let state = self.state()?;
        let add = |waiting: &mut Vec<Waiting>| {
            (waiting.len() < MAX_WAITING).then(|| waiting.push(Waiting { request: request.clone(), approved: None }))
        };
        let _withdraw = Withdraw(Arc::clone(state), request.id.clone());
        if change(state, add).await?.is_none() {
            return Ok(None);
        }
        // Taking the decision out as it is read is what makes it work once.
        let take = |waiting: &mut Vec<Waiting>| {
            waiting
                .extract_if(.., |entry| entry.request == *request && entry.approved.is_some())
                .next()
                .and_then(|entry| entry.approved)
        };
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if let Some(approved) = change(state, take).await? {
                return Ok(Some(approved));
            }
        }
    }
}

/// Takes a request off the list when its call stops waiting.
struct Withdraw(Arc<State>, String);

impl Drop for Withdraw {
    fn drop(&mut self) {
        let (state, id) = (Arc::clone(&self.0), std::mem::take(&mut self.1));
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime
                .spawn(async move { change(&state, |waiting| waiting.retain(|entry| entry.request.id != id)).await });
        }
    }
}

#[async_trait]
impl Approver for Approvals {
    async fn approve(&self, request: &ApprovalRequest) -> Result<bool, String> {
        let (answer, answered) = oneshot::channel();
        if CLIENT.try_with(|client| client.send((request.clone(), answer)).is_ok()).unwrap_or(false) {
            return answered.await.map_err(|_| "the client gave no answer".to_owned());
        }
        eprintln!("`{}` waits for approval; `schemarouter dashboard` says where to give it", request.route);
        self.wait_for_operator(request)
            .await
            .map_err(|error| error.to_string())?
            .ok_or_else(|| format!("{MAX_WAITING} calls are already waiting"))
    }
}
