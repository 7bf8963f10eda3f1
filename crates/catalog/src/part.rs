//! One source's contracts, analysed once and shared between snapshots.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use schemarouter_contract::{Contract, Fingerprint, Source};

use crate::analysis::{Analyser, Occurrence, Spelling};
use crate::dependencies::Links;
use crate::words::Term;

/// The contracts of one source, ready to be merged into a [`Snapshot`](crate::Snapshot).
#[derive(Debug)]
pub struct Part {
    source: Arc<Source>,
    contracts: Vec<Arc<Contract>>,
    analysis: OnceLock<Analysis>,
    links: OnceLock<Vec<Links>>,
    fingerprint: OnceLock<Fingerprint>,
}

#[derive(Debug)]
pub(crate) struct Analysis {
    pub routes: Vec<Vec<Occurrence>>,
    pub spellings: FxHashMap<Term, Spelling>,
}

impl Part {
    /// Holds `contracts`. They are analysed when they are first searched.
    pub fn new(source: Arc<Source>, contracts: Vec<Arc<Contract>>) -> Self {
        Self { source, contracts, analysis: OnceLock::new(), links: OnceLock::new(), fingerprint: OnceLock::new() }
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
        self.analysis.get_or_init(|| {
            let mut analyser = Analyser::default();
            let routes = self.contracts.iter().map(|contract| analyser.analyse(contract)).collect();
            Analysis { routes, spellings: analyser.spellings }
        })
    }

    pub(crate) fn links(&self) -> &[Links] {
        self.links.get_or_init(|| Links::of_all(&self.contracts))
    }
}
