//! Blocking on async work, from any thread.

use std::sync::mpsc;

use tokio::runtime::{Builder, Runtime};

use crate::ModelError;

/// A private one-thread runtime. Unlike `reqwest::blocking`, it may be made, used and dropped inside another runtime.
pub(crate) struct Background {
    /// Empty only while being dropped.
    runtime: Option<Runtime>,
}

impl Background {
    pub(crate) fn start() -> Result<Self, ModelError> {
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("model-http").enable_all().build();
        Ok(Self { runtime: Some(runtime.map_err(|error| ModelError::Client { cause: error.to_string() })?) })
    }

    pub(crate) fn wait_for<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, ModelError>> + Send + 'static,
    ) -> Result<T, ModelError> {
        let stopped = || ModelError::Client { cause: "its thread stopped".to_owned() };
        let (sender, receiver) = mpsc::channel();
        self.runtime.as_ref().ok_or_else(stopped)?.spawn(async move { sender.send(work.await).is_ok() });
        receiver.recv().map_err(|_| stopped())?
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // A plain drop waits for the worker, which tokio forbids in an async context.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
