//! The native module of the Python package: JSON text in, JSON text out.
//!
//! Python starts an operation and polls its job. Whatever the engine needs from Python (a tool, an approval, a hook)
//! comes out of the job as a message, so Python code only ever runs on the caller's own thread or event loop.

mod execution;
mod host;
mod job;
mod operation;
mod planning;
mod retrieval;
mod setup;
mod tools;

use std::ffi::OsString;
use std::sync::OnceLock;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use schemarouter::Router;
use tokio::runtime::Runtime;

use job::Job;

/// The one runtime. A forked child inherits none of its threads, and is told so instead of hanging.
fn runtime() -> PyResult<&'static Runtime> {
    static RUNTIME: OnceLock<(u32, std::io::Result<Runtime>)> = OnceLock::new();
    match RUNTIME.get_or_init(|| (std::process::id(), Runtime::new())) {
        (owner, _) if *owner != std::process::id() => Err(PyRuntimeError::new_err(
            "a router was used before this process was forked; fork first, or use the `spawn` start method",
        )),
        (_, runtime) => runtime.as_ref().map_err(|error| PyRuntimeError::new_err(format!("cannot start: {error}"))),
    }
}

/// One router.
#[pyclass(frozen)]
struct Engine {
    router: Router,
}

#[pymethods]
impl Engine {
    /// Returns at once, while the configured sources load.
    #[new]
    fn new(py: Python<'_>, setup: &str) -> PyResult<Self> {
        let runtime = runtime()?;
        let router = py.detach(|| runtime.block_on(setup::start(setup)));
        router.map(|router| Self { router }).map_err(|problem| PyValueError::new_err(problem.message))
    }

    /// Starts an operation: on the runtime's threads if `background`, else on whichever thread polls it.
    fn start(&self, operation: String, background: bool, wake: Py<PyAny>) -> PyResult<Job> {
        Ok(Job::new(runtime()?, operation::perform(self.router.clone(), operation), background, wake))
    }
}

/// Runs the `schemarouter` command, and gives its exit code.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| schemarouter_cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Engine>()?;
    module.add_class::<Job>()?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
