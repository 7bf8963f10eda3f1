//! One source's contracts, analysed once and shared between snapshots.

use std::sync::{Arc, OnceLock};

use schemarouter_contract::{Contract, Fingerprint, Source};

use crate::Analysis;

/// The contracts of one source, ready to be merged into a [`Snapshot`](crate::Snapshot).
#[derive(Debug)]
pub struct Part {
    source: Arc<Source>,
    contracts: Vec<Arc<Contract>>,
    analysis: OnceLock<Analysis>,
    fingerprint: OnceLock<Fingerprint>,
}

impl Part {
    /// Holds `contracts`. They are analysed when they are first searched.
    pub fn new(source: Arc<Source>, contracts: Vec<Arc<Contract>>) -> Self {
        Self { source, contracts, analysis: OnceLock::new(), fingerprint: OnceLock::new() }
    }

    /// The part with an analysis of its contracts that was made earlier.
    pub fn analysed_as(self, analysis: Analysis) -> Self {
        if analysis.routes.len() == self.contracts.len() { Self { analysis: analysis.into(), ..self } } else { self }
    }

    /// The source.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Its contracts, in its own order.
    pub fn contracts(&self) -> &[Arc<Contract>] {
        &self.contracts
    }

    /// A hash of all its contracts.
    pub fn fingerprint(&self) -> Fingerprint {
        *self
            .fingerprint
            .get_or_init(|| Fingerprint::of_all(self.contracts.iter().map(|contract| contract.fingerprint())))
    }

    pub(crate) fn analysis(&self) -> &Analysis {
        self.analysis.get_or_init(|| Analysis::of(self.contracts.iter().map(|contract| &***contract)))
    }
}
