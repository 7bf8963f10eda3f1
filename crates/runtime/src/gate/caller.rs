//! Who is calling, and what they may see.

use std::sync::Arc;

use schemarouter_contract::{Contract, FieldPath, Route};

use super::Allowance;
use super::rule::matches_route;

/// A person or program on whose behalf calls are made.
#[derive(Clone, Debug, PartialEq)]
pub struct Caller {
    /// Its name in rules and traces.
    pub name: String,
    /// Its roles.
    pub roles: Vec<String>,
    /// What it may spend over time.
    pub allowance: Option<Allowance>,
}

impl Caller {
    /// The name of whoever calls without giving one.
    pub const LOCAL: &str = "local";

    /// A caller with no roles and no allowance of its own.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), roles: Vec::new(), allowance: None }
    }

    pub(super) fn has_any(&self, roles: &[String]) -> bool {
        roles.iter().any(|role| self.roles.contains(role))
    }
}

impl Default for Caller {
    fn default() -> Self {
        Self::named(Self::LOCAL)
    }
}

/// Routes, or some of their fields, that only certain roles can see.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Visibility {
    /// Globs over route ids.
    pub routes: Vec<String>,
    /// Concepts, or paths from the record. With none, the routes themselves are hidden.
    pub fields: Vec<String>,
    /// Who can see them.
    pub roles: Vec<String>,
}

impl Visibility {
    pub(crate) fn admits(&self, caller: &Caller) -> bool {
        caller.has_any(&self.roles)
    }

    /// Whether the rule is about this route.
    pub fn covers(&self, contract: &Route) -> bool {
        matches_route(&self.routes, contract)
    }

    /// The paths from the reply's root that one of `fields` names on a route.
    pub fn paths_of(field: &str, route: &Route) -> Vec<FieldPath> {
        let mapped = route
            .fields
            .iter()
            .filter(|mapped| mapped.concept == field || mapped.name == field)
            .map(|mapped| mapped.path.clone());
        let written = FieldPath::parse(field);
        let mut paths: Vec<_> =
            mapped.chain([written.clone()]).map(|path| route.records.join(&path)).chain([written]).collect();
        paths.dedup();
        paths
    }

    /// What is left of a contract for someone who is not admitted.
    pub(crate) fn apply(&self, contract: Arc<Contract>) -> Option<Arc<Contract>> {
        if !self.covers(&contract) {
            return Some(contract);
        }
        let paths = self.fields.iter().flat_map(|field| Self::paths_of(field, &contract));
        (!self.fields.is_empty())
            .then(|| Arc::new(paths.fold(Route::clone(&contract), |route, path| route.hiding(&path)).into()))
    }
}
