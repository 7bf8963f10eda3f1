//! A source's contracts as JSON and back. Definitions that its routes share are written once.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemarouter_catalog::Part;
use schemarouter_contract::{
    Definitions, Direction, Effect, FieldPath, Filtering, Http, Output, Parameter, Requirement, Route, Schema, Source,
    Validation, Vocabulary,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::config::{file, mapped_field};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct StoredSource {
    pub kind: String,
    pub routes: BTreeMap<String, Map<String, Value>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    definitions: BTreeMap<String, Value>,
}

/// The parts of a stored contract that make it a route again.
#[derive(Deserialize)]
struct Facts {
    effect: Effect,
    provider: String,
    access_mode: String,
    license: Option<String>,
    source_type: Option<String>,
    method: Option<String>,
    path: Option<String>,
    output_when: Option<String>,
    #[serde(flatten)]
    rest: Optional,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Optional {
    summary: String,
    description: String,
    tags: Vec<String>,
    annotations: Value,
    idempotent: bool,
    input_schema: Value,
    output_schema: Value,
    other_outputs: Map<String, Value>,
    records: FieldPath,
    fields: Vec<Map<String, Value>>,
    inputs: Vec<Value>,
    filtering: Filtering,
    validate: Validation,
    requires: Vec<Value>,
    preconditions: Map<String, Value>,
}

impl StoredSource {
    pub fn of(part: &Part) -> Self {
        let mut all = part
            .contracts()
            .iter()
            .flat_map(|contract| contract.schemas())
            .map(Schema::definitions)
            .filter(|definitions| !definitions.is_empty());
        let are_shared = all.next().is_none_or(|first| all.all(|other| first.can_share_with(other)));
        let shared = std::cell::RefCell::new(BTreeMap::new());
        let render = |schema: &Schema, _: Direction| {
            let (mut root, definitions) = (schema.root().clone(), schema.definitions());
            let reached = definitions
                .reached_from(schema.root())
                .into_iter()
                .filter_map(|name| Some((name, definitions.get(name)?)));
            if are_shared {
                for (name, definition) in reached {
                    shared.borrow_mut().entry(name.to_owned()).or_insert_with(|| definition.clone());
                }
            } else if let (Some(keywords), own) = (
                root.as_object_mut(),
                reached.map(|(name, definition)| (name.to_owned(), definition.clone())).collect::<Map<_, _>>(),
            ) {
                keywords.insert("$defs".to_owned(), own.into());
            }
            root
        };
        let routes = part.contracts().iter().map(|contract| {
            let mut stored = contract.to_json_with(render);
            stored.retain(|key, _| !matches!(key.as_str(), "route" | "source" | "endpoint"));
            (contract.id.endpoint().to_owned(), stored)
        });
        Self { kind: part.source().kind.clone(), routes: routes.collect(), definitions: shared.into_inner() }
    }

    pub fn shared_definitions(&self) -> Definitions {
        self.definitions.clone().into_iter().collect()
    }

    /// The stored contract as a route of `source`. Where it went is not restored: it can be read, not called.
    pub fn restore(
        stored: &Map<String, Value>,
        shared: &Definitions,
        source: &Source,
        endpoint: &str,
    ) -> Result<Route, String> {
        let facts: Facts = serde_json::from_value(stored.clone().into())
            .map_err(|error| format!("the contract of `{endpoint}` is malformed: {error}"))?;
        let (rest, vocabulary) = (facts.rest, Vocabulary::default());
        let schema = |mut root: Value| {
            let own = root.as_object_mut().and_then(|keywords| keywords.shift_remove("$defs"));
            Schema::new(
                root,
                if let Some(Value::Object(own)) = own { own.into_iter().collect() } else { shared.clone() },
            )
        };
        let source = Source {
            provider: facts.provider,
            access_mode: facts.access_mode,
            license: facts.license,
            source_type: facts.source_type,
            ..source.clone()
        };
        let mut route = Route::new(&Arc::new(source), endpoint, facts.effect);
        let input = schema(rest.input_schema);
        let required = input.root()["required"].as_array().cloned().unwrap_or_default();
        let parameter = |(name, root): (&String, &Value)| Parameter {
            name: name.clone(),
            required: required.contains(&json!(name)),
            schema: Schema::new(root.clone(), input.definitions().clone()),
        };
        route.parameters = input.root()["properties"].as_object().into_iter().flatten().map(parameter).collect();
        let constraints = input
            .root()
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(keyword, _)| !matches!(keyword.as_str(), "properties" | "required"));
        route.constraints = Some(Schema::new(
            constraints.map(|(keyword, value)| (keyword.clone(), value.clone())).collect::<Value>(),
            input.definitions().clone(),
        ));
        let usual = facts
            .output_when
            .map(|when| (when, if rest.output_schema.is_null() { json!({}) } else { rest.output_schema }));
        route.outputs = usual
            .into_iter()
            .chain(rest.other_outputs)
            .map(|(when, root)| Output { when, schema: schema(root) })
            .collect();
        for mut field in rest.fields {
            let name = field.shift_remove("name").unwrap_or_default();
            let written: file::Field = serde_json::from_value(field.into())
                .map_err(|error| format!("a field of `{endpoint}` is malformed: {error}"))?;
            route.fields.push(mapped_field(name.as_str().unwrap_or_default(), &written, None, &vocabulary)?);
        }
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let unit = |value: &Value| value.as_str().map(|symbol| vocabulary.units.unit(symbol));
        route.inputs.extend(rest.inputs.iter().filter_map(|input| {
            let concept = Arc::new(schemarouter_contract::Concept {
                name: text(&input["concept"]["name"])?,
                ..Default::default()
            });
            Some(schemarouter_contract::Input {
                concept,
                parameter: text(&input["parameter"])?,
                spelling: None,
                template: text(&input["template"]),
                unit: unit(&input["unit"]),
            })
        }));
        route.requires.extend(rest.requires.iter().filter_map(|required| {
            let qualifier = |(name, value): (&String, &Value)| {
                Some((name.clone(), schemarouter_contract::QualifierValue::parse(name, value.as_str()?, &vocabulary)))
            };
            Some(Requirement {
                concept: text(&required["concept"])?,
                json_type: required["type"].as_str().and_then(schemarouter_contract::JsonType::parse),
                unit: unit(&required["unit"]),
                qualifiers: required["qualifiers"].as_object().into_iter().flatten().filter_map(qualifier).collect(),
            })
        }));
        let Optional {
            summary,
            description,
            tags,
            annotations,
            idempotent,
            records,
            filtering,
            validate: validation,
            preconditions,
            ..
        } = rest;
        let http = facts.method.zip(facts.path).map(|(method, path)| Http { method, path });
        Ok(Route {
            summary,
            description,
            tags,
            annotations,
            idempotent,
            records,
            filtering,
            validation,
            preconditions,
            http,
            ..route
        })
    }
}
