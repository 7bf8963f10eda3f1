//! Validators, compiled on a route's first call and kept.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jsonschema::{Draft, Validator};
use schemarouter_contract::{Contract, Direction, Fingerprint, Schema};

/// Which of a contract's schemas: its arguments, or the output at this position.
type Side = Option<usize>;
type Compiled = Result<Arc<Validator>, String>;

#[derive(Default)]
pub(crate) struct Validators(Mutex<HashMap<(Fingerprint, Side), Compiled>>);

impl Validators {
    pub fn arguments(&self, contract: &Contract) -> Compiled {
        self.kept(contract, None, || compile(&contract.input_schema(), Direction::Request))
    }

    /// `None` if the contract has no such output.
    pub fn output(&self, contract: &Contract, position: usize) -> Option<Compiled> {
        let output = contract.outputs.get(position)?;
        Some(self.kept(contract, Some(position), || compile(&output.schema, Direction::Reply)))
    }

    fn kept(&self, contract: &Contract, side: Side, compile: impl FnOnce() -> Compiled) -> Compiled {
        let key = (contract.fingerprint(), side);
        let known = crate::lock(&self.0).get(&key).cloned();
        known.unwrap_or_else(|| {
            let compiled = compile();
            crate::lock(&self.0).insert(key, compiled.clone());
            compiled
        })
    }
}

fn compile(schema: &Schema, direction: Direction) -> Compiled {
    let validator =
        jsonschema::options().with_draft(Draft::Draft202012).offline().build(&schema.self_contained(direction));
    validator.map(Arc::new).map_err(|error| {
        format!("{} at `{}`", schemarouter_contract::text::clip(&error.to_string(), 200), error.instance_path())
    })
}
