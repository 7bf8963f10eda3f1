//! One generation of the catalogue, with all that governs calls to it. A request sees one from start to end.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use schemarouter_catalog::Snapshot;
use schemarouter_contract::{Contract, Problem, RouteId};
use schemarouter_plan::Planner;

use crate::validators::Validators;
use crate::{Access, Caller, Policy};

/// A snapshot, its bindings and the policy.
pub struct Published {
    whole: Arc<Planner>,
    access: HashMap<String, Access>,
    policy: Arc<Policy>,
    quarantine: HashMap<RouteId, String>,
    /// By the positions of the visibility rules that hide something from the caller.
    views: Mutex<HashMap<Vec<usize>, Arc<Planner>>>,
    pub(crate) validators: Validators,
}

impl Published {
    /// `access` is by source name. `quarantine` says, for each route that may not be called, how it has drifted.
    pub fn new(
        snapshot: Snapshot,
        access: HashMap<String, Access>,
        policy: Arc<Policy>,
        quarantine: HashMap<RouteId, String>,
    ) -> Self {
        let whole = Arc::new(Planner::new(Arc::new(snapshot)));
        Self { whole, access, policy, quarantine, views: Mutex::default(), validators: Validators::default() }
    }

    /// Every route, whoever may see it. This is the operator's view.
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        self.whole.snapshot()
    }

    /// The planner over what `caller` may see. Nothing else exists for it, so nothing else can leak.
    pub fn view(&self, caller: &Caller) -> Result<Arc<Planner>, Problem> {
        let hiding = self.policy.visibility.iter().enumerate().filter(|(_, rule)| !rule.admits(caller));
        let (key, rules): (Vec<_>, Vec<_>) = hiding.unzip();
        if key.is_empty() {
            return Ok(Arc::clone(&self.whole));
        }
        let mut views = crate::lock(&self.views);
        if let Some(known) = views.get(&key) {
            return Ok(Arc::clone(known));
        }
        let seen = self
            .snapshot()
            .restricted(|contract| rules.iter().try_fold(Arc::clone(contract), |seen, rule| rule.apply(seen)))?;
        Ok(Arc::clone(views.entry(key).or_insert(Arc::new(Planner::new(Arc::new(seen))))))
    }

    /// How a source is reached.
    pub fn access(&self, source: &str) -> Option<&Access> {
        self.access.get(source)
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// How a route has drifted from its pinned contract, if it has.
    pub fn drift(&self, route: &RouteId) -> Option<&str> {
        self.quarantine.get(route).map(String::as_str)
    }

    /// Compiles a route's validators now, and says why if one cannot be.
    pub fn check_schemas(&self, contract: &Contract) -> Result<(), String> {
        self.validators.check(&contract.input_schema())?;
        contract.outputs.iter().try_for_each(|output| self.validators.check(&output.schema))
    }
}
