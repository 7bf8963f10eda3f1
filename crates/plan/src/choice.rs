//! The finite options that a decision backend may pick among. It selects; it creates nothing.

use std::collections::BTreeMap;

use schemarouter_contract::RouteId;
use serde::{Deserialize, Serialize};

/// Everything that a backend may choose from, for one question.
#[derive(Clone, Debug, Serialize)]
pub struct Menu {
    /// The question.
    pub question: String,
    /// The planner's best routes, in its own order.
    pub routes: Vec<MenuItem>,
    /// The stretches of the question that may be an argument.
    pub spans: Vec<String>,
}

/// One route on a [`Menu`].
#[derive(Clone, Debug, Serialize)]
pub struct MenuItem {
    /// The route.
    pub route: RouteId,
    /// What it says it does.
    pub summary: String,
    /// Its parameters.
    pub parameters: Vec<String>,
    /// Its likeliest fields.
    pub fields: Vec<String>,
}

/// A backend's answer. Anything in it that is not on the menu voids all of it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// One of the menu's routes.
    pub route: String,
    /// Some of that route's fields. With none, the planner picks them.
    #[serde(default)]
    pub fields: Vec<String>,
    /// For some of its parameters, one of the menu's spans.
    #[serde(default)]
    pub arguments: BTreeMap<String, String>,
}

impl Menu {
    /// The item that `choice` picks, or which part of it is not on the menu.
    pub(crate) fn admit(&self, choice: &Choice) -> Result<&MenuItem, &'static str> {
        let item = self.routes.iter().find(|item| item.route.to_string() == choice.route).ok_or("route")?;
        if !choice.fields.iter().all(|field| item.fields.contains(field)) {
            return Err("field");
        }
        let offered = |(name, span): (&String, &String)| item.parameters.contains(name) && self.spans.contains(span);
        if choice.arguments.iter().all(offered) { Ok(item) } else { Err("argument") }
    }
}
