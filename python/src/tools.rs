//! Tools that the program adds: its own, and those that an adapter imports.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemarouter::contract::{
    Concept, Contract, Field, FieldPath, Http, Input, Output, Projection, Qualifier, QualifierValue, Route, Source,
    Vocabulary,
};
use schemarouter::runtime::{Limits, Link, Run};
use schemarouter::sources::{self, Adapter, Catalog, Location, Settings, import_schema, set_input};
use schemarouter::{Effect, Problem, ProblemKind, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::Host;
use crate::operation::duration;

/// The kind of source whose code is the program's own.
pub const LOCAL: &str = "python";
/// Python code has its own time-outs, and a budget can set one. This only ends a call that was forgotten.
const PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Deserialize)]
pub struct Tool {
    source: Source,
    /// The fingerprint of the Python model, so that any change to it changes the contracts.
    revision: String,
    bound: bool,
    cooldown: f64,
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    name: String,
    summary: String,
    description: String,
    tags: Vec<String>,
    aliases: Vec<String>,
    effect: Effect,
    http: Option<Http>,
    input: Value,
    output: Option<Value>,
    projection: Option<(String, String)>,
    fields: Vec<MappedField>,
    inputs: Vec<MappedInput>,
}

#[derive(Deserialize)]
struct MappedField {
    name: String,
    concept: String,
    path: FieldPath,
    aliases: Vec<String>,
    unit: Option<String>,
    qualifiers: BTreeMap<String, String>,
    identifier: bool,
    license: Option<String>,
    source_type: Option<String>,
}

#[derive(Deserialize)]
struct MappedInput {
    concept: String,
    parameter: String,
    unit: Option<String>,
}

/// Adds or replaces a tool, and gives its endpoints' fingerprints.
pub fn register(router: &Router, tool: Tool) -> Result<Value, Problem> {
    let (source, published) = (Arc::new(tool.source), router.engine().current());
    let route = |endpoint: Endpoint| {
        let place = format!("`{}.{}`", source.name, endpoint.name);
        let route = route(&source, endpoint, published.snapshot().vocabulary());
        route
            .map(|route| Route { target: tool.revision.as_str().into(), ..route })
            .map_err(|cause| ProblemKind::Config.because(cause).at(place))
    };
    let routes = tool.endpoints.into_iter().map(route).collect::<Result<Vec<_>, _>>()?;
    let fingerprints = routes.iter().map(|route| json!(Contract::from(route.clone()).fingerprint())).collect();
    let link = match tool.bound {
        true => Link::Bound(Arc::new(Host)),
        false => Link::Unbound("give it an invoker with `router.executor.bind`".to_owned()),
    };
    let limits = Limits { timeout: PATIENCE, cooldown: duration(tool.cooldown)?, ..Limits::default() };
    router.register(source, routes, link, limits);
    Ok(fingerprints)
}

fn route(source: &Arc<Source>, endpoint: Endpoint, vocabulary: &Vocabulary) -> Result<Route, String> {
    let Endpoint { name, summary, description, tags, aliases, effect, http, input, output, projection, .. } = endpoint;
    let mut route = Route { summary, description, tags, aliases, http, ..Route::new(source, &name, effect) };
    set_input(&mut route, &import_schema(&input)?.0);
    if let Some(output) = output {
        route.outputs.push(Output { when: "result".to_owned(), schema: import_schema(&output)?.0 });
    }
    if let Some((parameter, separator)) = projection {
        route.projection = Projection::Parameter { parameter, separator };
    }
    let unit = |symbol: Option<String>| symbol.map(|symbol| vocabulary.units.unit(&symbol));
    for field in endpoint.fields {
        let MappedField { name, concept, path, aliases, identifier, license, source_type, .. } = field;
        let fixed = |(name, value): (&String, &String)| {
            (name.clone(), Qualifier::Fixed(QualifierValue::parse(name, value, vocabulary)))
        };
        let json_type = route.in_record(&path).and_then(|shape| shape.json_type());
        let (unit, qualifiers) = (unit(field.unit), field.qualifiers.iter().map(fixed).collect());
        let field = Field {
            name,
            concept,
            path,
            aliases,
            json_type,
            unit,
            qualifiers,
            identifier,
            first: false,
            license,
            source_type,
        };
        route.fields.push(field);
    }
    for MappedInput { concept, parameter, unit: symbol } in endpoint.inputs {
        let known = vocabulary.concepts.get(&concept).cloned();
        let concept = known.unwrap_or_else(|| Arc::new(Concept { name: concept, ..Concept::default() }));
        route.inputs.push(Input { concept, parameter, spelling: None, template: None, unit: unit(symbol) });
    }
    Ok(route)
}

#[derive(Deserialize)]
pub struct Import {
    source: Source,
    spec: Option<String>,
    base_url: Option<String>,
    headers: BTreeMap<String, String>,
    command: Vec<String>,
    env: BTreeMap<String, String>,
    folder: PathBuf,
    trust_annotations: bool,
    timeout: f64,
    cooldown: f64,
    /// Only read the document's title.
    peek: bool,
}

/// Loads a source through its adapter and adds it, and says what was skipped.
pub async fn import(router: &Router, import: Import) -> Result<Value, Problem> {
    let (source, secrets) = (Arc::new(import.source), router.engine().secrets());
    for (_, value) in import.headers.iter().chain(&import.env).filter(|(name, _)| is_credential(name)) {
        // `Bearer abc` is echoed without its first word too.
        secrets.add(value.split_once(' ').map_or(value, |(_, rest)| rest));
    }
    let mut settings = Settings::new(Arc::clone(&source), secrets.clone());
    settings.spec = import.spec.map(|spec| Location::parse(&spec, &import.folder));
    let base_url = import.base_url.map(|url| url.parse()).transpose();
    settings.base_url = base_url.map_err(|error| ProblemKind::Source.because(error).at("the address"))?;
    (settings.network.headers, settings.command, settings.env) = (import.headers, import.command, import.env);
    (settings.folder, settings.trust_annotations) = (import.folder, import.trust_annotations);
    settings.timeout = duration(import.timeout)?;
    let redacted = |problem: Problem| Problem { message: secrets.redact(&problem.message).into_owned(), ..problem };
    if import.peek {
        return Ok(Catalog::read(&settings).await.map_err(redacted)?.0["info"]["title"].clone());
    }
    let adapter: Box<dyn Adapter> = match source.kind.as_str() {
        "openapi" => Box::new(sources::OpenApi),
        "mcp" => Box::new(sources::Mcp::default()),
        "optimade" => Box::new(sources::Optimade),
        "graphql" => Box::new(sources::GraphQl),
        "odata" => Box::new(sources::OData),
        "openrpc" => Box::new(sources::OpenRpc),
        other => return Err(ProblemKind::Source.because(format!("there is no kind `{other}`"))),
    };
    let mut loaded = adapter.load(&settings).await.map_err(redacted)?;
    loaded.routes.iter_mut().for_each(|route| secrets.redact_value(&mut route.target));
    let limits = Limits { timeout: settings.timeout, cooldown: duration(import.cooldown)?, ..Limits::default() };
    router.register(source, loaded.routes, loaded.link, limits);
    Ok(json!(loaded.skipped))
}

fn is_credential(name: &str) -> bool {
    schemarouter::looks_secret(name) || ["authorization", "cookie"].contains(&name.to_lowercase().as_str())
}

/// The whole contracts of one source.
pub fn contracts(run: &Run, tool: &str) -> Value {
    let part = run.planner().snapshot().parts().iter().find(|part| part.source().name == tool);
    let described = part.map(|part| {
        let contracts: Vec<_> = part.contracts().iter().map(|contract| contract.to_json()).collect();
        json!({"source": part.source(), "contracts": contracts})
    });
    described.unwrap_or_default()
}
