//! Validators, compiled on a route's first call and kept.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jsonschema::{Draft, Validator};
use schemarouter_contract::{Contract, Direction, Fingerprint, Schema};
use serde_json::Value;

/// Which of a contract's schemas: its arguments, or the output at this position.
type Side = Option<usize>;
type Compiled = Result<Arc<Validator>, String>;

#[derive(Default)]
pub(crate) struct Validators {
    compiled: Mutex<HashMap<(Fingerprint, Side), Compiled>>,
    checked: Mutex<HashMap<Fingerprint, Result<(), String>>>,
}

impl Validators {
    pub fn arguments(&self, contract: &Contract) -> Compiled {
        self.kept(contract, None, || compile(&contract.input_schema().self_contained(Direction::Request)))
    }

    /// `None` if the contract has no such output.
    pub fn output(&self, contract: &Contract, position: usize) -> Option<Compiled> {
        let output = contract.outputs.get(position)?;
        Some(self.kept(contract, Some(position), || compile(&output.schema.self_contained(Direction::Reply))))
    }

    /// Whether `schema` compiles. In a large API every route reaches most definitions, so each is compiled once, alone.
    pub fn check(&self, schema: &Schema) -> Result<(), String> {
        let mut checked = crate::lock(&self.checked);
        schema.pieces().try_for_each(|(fingerprint, piece)| {
            checked.entry(fingerprint).or_insert_with(|| compile(&piece()).map(drop)).clone()
        })
    }

    fn kept(&self, contract: &Contract, side: Side, compile: impl FnOnce() -> Compiled) -> Compiled {
        let key = (contract.fingerprint(), side);
        let known = crate::lock(&self.compiled).get(&key).cloned();
        known.unwrap_or_else(|| {
            let compiled = compile();
            crate::lock(&self.compiled).insert(key, compiled.clone());
            compiled
        })
    }
}

fn compile(schema: &Value) -> Compiled {
    let validator = jsonschema::options().with_draft(Draft::Draft202012).offline().build(schema);
    validator.map(Arc::new).map_err(|error| {
        format!("{} at `{}`", schemarouter_contract::text::clip(&error.to_string(), 200), error.instance_path())
    })
}
