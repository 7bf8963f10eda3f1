//! Laying `[routes]`, and a source's own selections and defaults, over what an adapter found.

use std::sync::Arc;

use schemarouter_contract::{
    Concept, Effect, Field, FieldPath, Filtering, Input, Paging, Parameter, Problem, Projection, Qualifier,
    QualifierValue, Range, Requirement, Route, RouteId, Schema, Source, Vocabulary, text,
};
use schemarouter_sources::{ROUTE_METADATA, Skipped};
use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

use crate::Config;
use crate::config::file::{self, Either};
use crate::config::mapped_field;

/// The keys under the route's table, and what is wrong there.
type Fault = (Vec<String>, String);

fn fault<T>(keys: &[&str], cause: String) -> Result<T, Fault> {
    Err((keys.iter().map(|key| (*key).to_owned()).collect(), cause))
}

fn mappings<'a>(config: &'a Config, source: &'a str) -> impl Iterator<Item = (&'a String, RouteId, &'a file::Route)> {
    let all = config.file.routes.iter().filter_map(|(key, mapping)| Some((key, RouteId::parse(key)?, mapping)));
    all.filter(move |(_, id, _)| id.source() == source)
}

/// Refines `routes`, and gives a note for each part of a shipped profile that this server lacks.
pub(super) fn apply(
    config: &Config,
    source: &str,
    routes: &mut Vec<Route>,
    skipped: &[Skipped],
) -> Result<Vec<String>, Problem> {
    let Some(written) = config.file.sources.get(source) else { return Ok(Vec::new()) };
    let is_shipped = config.shipped.iter().any(|shipped| shipped == source);
    let mut notes = Vec::new();
    let defaults = expanded(config, &written.defaults, &["sources", source, "defaults"])?;
    if let Some(name) = defaults.keys().find(|name| routes.iter().all(|route| route.parameter(name).is_none())) {
        return Err(config
            .origin
            .fault(&["sources", source, "defaults", name], "no route has such a parameter; correct or remove it"));
    }
    for route in routes.iter_mut() {
        route.validation = written.validate;
        set_defaults(route, &defaults);
        if written.kind == "plugin" {
            notes.extend(
                map_own_fields(route, &config.vocabulary)
                    .err()
                    .map(|cause| format!("the field metadata of `{}` was ignored: {cause}", route.id)),
            );
        }
    }
    let mut mapped = Vec::new();
    for (key, id, mapping) in mappings(config, source) {
        let by_path = |route: &Route| {
            route.http.as_ref().is_some_and(|http| format!("{} {}", http.method, http.path) == id.endpoint())
        };
        let Some(at) = routes.iter().position(|route| route.id == id || by_path(route)) else {
            let cause = match skipped.iter().find(|skipped| skipped.endpoint == id.endpoint()) {
                Some(skipped) => format!("this operation was skipped: {}", skipped.reason),
                None => format!(
                    "the source has no such route; {}",
                    text::did_you_mean(id.endpoint(), routes.iter().map(|route| route.id.endpoint()))
                ),
            };
            return Err(config.origin.fault(&["routes", key], cause));
        };
        let route = &mut routes[at];
        mapped.push(route.id.clone());
        let defaults = expanded(config, &mapping.defaults, &["routes", key, "defaults"])?;
        let mut mapper = Mapper { route, vocabulary: &config.vocabulary, lacking: is_shipped.then(Vec::new) };
        mapper.map(mapping, &defaults).map_err(|(keys, cause)| {
            config
                .origin
                .fault(&["routes", key].into_iter().chain(keys.iter().map(String::as_str)).collect::<Vec<_>>(), cause)
        })?;
        notes.extend(
            mapper
                .lacking
                .filter(|lacking| !lacking.is_empty())
                .map(|lacking| format!("this server has no field for {}", text::listed(lacking))),
        );
    }
    // Among equals the route that is mapped first goes first, whether or not its source is up.
    routes.sort_by_cached_key(|route| mapped.iter().position(|id| *id == route.id).unwrap_or(usize::MAX));
    if written.kind == "optimade" {
        routes.iter_mut().for_each(|route| map_standard_formula(route, &config.vocabulary));
    }
    routes.retain(|route| {
        written.include.as_ref().is_none_or(|include| selects(include, route))
            && !written.exclude.as_ref().is_some_and(|exclude| selects(exclude, route))
    });
    Ok(notes)
}

/// What configuration alone says of a source's routes, for while it cannot be read.
pub(super) fn stand_ins(config: &Config, source: &Arc<Source>) -> Vec<Route> {
    let stand_in = |(_, id, mapping): (&String, RouteId, &file::Route)| {
        let mut route = Route::new(source, id.endpoint(), Effect::Read);
        let tabular = matches!(source.kind.as_str(), "sql" | "optimade" | "odata");
        let named = mapping.parameters.values().flat_map(|parameter| match parameter {
            Either::Word(name) => vec![name.clone()],
            Either::Table(table) => [&table.name, &table.min, &table.max].into_iter().flatten().cloned().collect(),
        });
        let columns = mapping.fields.iter().filter(|_| tabular).flat_map(|(name, field)| {
            let siblings = field.qualifiers.values().filter_map(|qualifier| {
                if let Either::Table(sibling) = qualifier { Some(sibling.path.to_string()) } else { None }
            });
            siblings.chain([field.path.as_ref().map_or_else(|| name.clone(), ToString::to_string)])
        });
        let standard = (source.kind == "optimade").then(|| STANDARD_FORMULA.to_owned());
        let names: indexmap::IndexSet<String> = named
            .chain(columns)
            .chain(standard)
            .chain(mapping.projection.as_ref().map(|projection| projection.parameter.clone()))
            .collect();
        route.parameters = names
            .into_iter()
            .map(|name| Parameter { name, required: false, schema: Schema::standalone(json!({})) })
            .collect();
        route.filtering = if tabular { Filtering::ComparisonsAndWords } else { Filtering::None };
        Mapper { route: &mut route, vocabulary: &config.vocabulary, lacking: None }.map(mapping, &Map::new()).ok()?;
        map_standard_formula(&mut route, &config.vocabulary);
        Some(route)
    };
    mappings(config, &source.name).filter_map(stand_in).collect()
}

fn expanded(config: &Config, defaults: &Map<String, Value>, keys: &[&str]) -> Result<Map<String, Value>, Problem> {
    let expand = |(name, value): (&String, &Value)| {
        match value.as_str() {
        Some(written) if written.contains("${") && crate::looks_secret(written) => {
            Err(config.origin.fault(keys, format!("a default is shown in plans and results, so `{name}` cannot hold a credential; put it under `query`, `headers` or `auth`")))
        }
        Some(written) => Ok((name.clone(), config.required(written, keys)?.into())),
        None => Ok((name.clone(), value.clone())),
    }
    };
    defaults.iter().map(expand).collect()
}

fn set_defaults(route: &mut Route, defaults: &Map<String, Value>) {
    for parameter in &mut route.parameters {
        if let Some(value) = defaults.get(&parameter.name) {
            parameter.required = false;
            route.defaults.insert(
                parameter.name.clone(),
                schemarouter_plan::typed(value, parameter.schema.shape()).unwrap_or_else(|| value.clone()),
            );
        }
    }
}

/// Each part that is given must match.
fn selects(selection: &file::Selection, route: &Route) -> bool {
    let (method, path) = route.http.as_ref().map_or(("", ""), |http| (&http.method, &http.path));
    let any = |listed: &[String], matches: &dyn Fn(&str) -> bool| {
        listed.is_empty() || listed.iter().any(|item| matches(item))
    };
    let names = [route.id.endpoint().to_owned(), route.id.to_string(), path.to_owned(), format!("{method} {path}")];
    any(&selection.routes.0, &|glob| names.iter().any(|name| WildMatch::new(glob).matches(name)))
        && any(&selection.tags.0, &|tag| route.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)))
        && any(&selection.methods.0, &|wanted| method.eq_ignore_ascii_case(wanted))
}

/// A plugin maps its own fields and parameters, since configuration chose it for that. It can say nothing else.
fn map_own_fields(route: &mut Route, vocabulary: &Vocabulary) -> Result<(), String> {
    let Some(Value::Object(declared)) = route.annotations.get(ROUTE_METADATA) else { return Ok(()) };
    if let Some(key) = declared.keys().find(|key| !matches!(key.as_str(), "records" | "fields" | "parameters")) {
        return Err(format!("`{key}` is for configuration to say"));
    }
    let mapping: file::Route = serde_json::from_value(declared.clone().into()).map_err(|error| error.to_string())?;
    let mut mapped = route.clone();
    Mapper { route: &mut mapped, vocabulary, lacking: None }
        .map(&mapping, &Map::new())
        .map_err(|(keys, cause)| format!("`{}`: {cause}", keys.join(".")))?;
    *route = mapped;
    Ok(())
}

const STANDARD_FORMULA: &str = "chemical_formula_reduced";

/// OPTIMADE's own standard says which property is the formula.
fn map_standard_formula(route: &mut Route, vocabulary: &Vocabulary) {
    let mut formulas = vocabulary
        .concepts
        .values()
        .filter(|concept| concept.value_type.as_ref().is_some_and(|kind| kind.name() == "formula"));
    let Some(concept) = formulas
        .next()
        .filter(|_| formulas.next().is_none() && route.source.kind == "optimade" && !route.fields.is_empty())
    else {
        return;
    };
    if route.parameter(STANDARD_FORMULA).is_some() && route.input(&concept.name).is_none() {
        route.inputs.push(input(concept, STANDARD_FORMULA));
    }
    for input in route
        .inputs
        .iter_mut()
        .filter(|input| input.parameter == STANDARD_FORMULA && input.concept.value_type.is_some())
    {
        input.spelling.get_or_insert_with(|| "reduced".to_owned());
    }
}

fn input(concept: &Arc<Concept>, parameter: &str) -> Input {
    Input { concept: Arc::clone(concept), parameter: parameter.to_owned(), spelling: None, template: None, unit: None }
}

struct Mapper<'a> {
    route: &'a mut Route,
    vocabulary: &'a Vocabulary,
    /// For a shipped profile, the fields that this server lacks. For a user's mapping that is a fault.
    lacking: Option<Vec<String>>,
}

impl Mapper<'_> {
    fn map(&mut self, mapping: &file::Route, defaults: &Map<String, Value>) -> Result<(), Fault> {
        let route = &mut *self.route;
        route.effect = mapping.effect.unwrap_or(route.effect);
        route.idempotent = mapping.idempotent.unwrap_or(route.idempotent);
        route.validation = mapping.validate.unwrap_or(route.validation);
        route.aliases.extend(mapping.aliases.iter().cloned());
        route.preconditions.extend(mapping.preconditions.clone());
        route.paging = mapping.paging.clone().or(route.paging.take());
        if let Some(description) = &mapping.description {
            route.description.clone_from(description);
        }
        if let Some(records) = &mapping.records {
            route.records.clone_from(records);
        }
        if let Some(file::Projection { parameter, separator }) = &mapping.projection {
            self.check_parameter(parameter, &["projection"])?;
            self.route.projection = Projection::Parameter {
                parameter: parameter.clone(),
                separator: separator.clone().unwrap_or_else(|| ",".to_owned()),
            };
        }
        if let Some(Paging::Cursor { parameter, .. } | Paging::Offset { parameter, .. }) = &mapping.paging {
            self.check_parameter(parameter, &["paging"])?;
        }
        defaults.keys().try_for_each(|name| self.check_parameter(name, &["defaults", name]))?;
        set_defaults(self.route, defaults);
        for (name, written) in &mapping.fields {
            let field = mapped_field(name, written, Some(self.route), self.vocabulary)
                .or_else(|cause| fault(&["fields", name], cause))?;
            let siblings = field.qualifiers.values().filter_map(|qualifier| {
                if let Qualifier::Sibling { path, .. } = qualifier { Some(path) } else { None }
            });
            let checked = siblings.chain([&field.path]).try_for_each(|path| self.check_path(path));
            match (checked, &mut self.lacking) {
                (Ok(()), _) => {
                    self.route.fields.retain(|earlier| earlier.name != field.name);
                    self.route.fields.push(field);
                }
                (Err(_), Some(lacking)) => lacking.push(name.clone()),
                (Err(cause), None) => return fault(&["fields", name], cause),
            }
        }
        mapping.parameters.iter().try_for_each(|(concept, written)| self.map_parameter(concept, written))?;
        // A column is a parameter too.
        for Field { concept, path, unit, .. } in self.route.fields.clone() {
            if let Some(column) =
                path.as_property().filter(|_| self.route.filters_on(&path) && self.route.input(&concept).is_none())
            {
                self.route.inputs.push(Input { unit, ..input(&self.concept(&concept), column) });
            }
        }
        self.route.requires = mapping.requires.iter().map(|written| self.requirement(written)).collect();
        Ok(())
    }

    fn map_parameter(&mut self, concept: &str, written: &Either<file::Parameter>) -> Result<(), Fault> {
        let keys = ["parameters", concept];
        let table = match written {
            Either::Word(name) => file::Parameter { name: Some(name.clone()), ..file::Parameter::default() },
            Either::Table(table) => table.clone(),
        };
        [&table.name, &table.min, &table.max]
            .into_iter()
            .flatten()
            .try_for_each(|name| self.check_parameter(name, &keys))?;
        if table.min.is_some() || table.max.is_some() {
            if self.route.fields.iter().all(|field| field.concept != concept) {
                return fault(
                    &keys,
                    format!("`min` and `max` are in the unit of the route's field for `{concept}`; map that field too"),
                );
            }
            self.route.ranges.insert(concept.to_owned(), Range { min: table.min, max: table.max });
        } else if table.name.is_none() {
            return fault(&keys, "give the parameter's `name`, or `min` and `max`".to_owned());
        }
        let Some(name) = table.name else { return Ok(()) };
        let concept = self.concept(concept);
        let spellings = concept.value_type.as_ref().map_or(&[][..], |kind| kind.spellings());
        if let Some(unknown) = table.spelling.as_ref().filter(|spelling| !spellings.contains(&spelling.as_str())) {
            return fault(
                &keys,
                format!("the concept's type has no spelling `{unknown}`; {}", text::did_you_mean(unknown, spellings)),
            );
        }
        if table.template.as_ref().is_some_and(|template| !template.contains("{}")) {
            return fault(&keys, "a `template` needs `{}` where the value goes".to_owned());
        }
        let declared = self.route.parameter(&name).and_then(|parameter| parameter.schema.shape().unit());
        let unit = table.unit.as_deref().or(declared).map(|symbol| self.vocabulary.units.unit(symbol));
        if let Some(Err(error)) = concept.unit.as_ref().zip(unit.as_ref()).map(|(from, to)| from.conversion_to(to)) {
            return fault(&keys, format!("its unit contradicts the concept: {error}; correct one of them"));
        }
        self.route.inputs.retain(|earlier| earlier.concept.name != concept.name);
        self.route.inputs.push(Input {
            spelling: table.spelling,
            template: table.template,
            unit,
            ..input(&concept, &name)
        });
        Ok(())
    }

    /// A concept that is only ever named by a route needs no table of its own.
    fn concept(&self, name: &str) -> Arc<Concept> {
        self.vocabulary
            .concepts
            .get(name)
            .cloned()
            .unwrap_or_else(|| Arc::new(Concept { name: name.to_owned(), ..Concept::default() }))
    }

    fn requirement(&self, written: &Either<file::Requirement>) -> Requirement {
        let short;
        let table = match written {
            Either::Table(table) => table,
            Either::Word(concept) => {
                short = file::Requirement { concept: concept.clone(), ..file::Requirement::default() };
                &short
            }
        };
        let concept = self.concept(&table.concept);
        let of_parameter =
            || self.route.parameter(&self.route.input(&concept.name)?.parameter)?.schema.shape().json_type();
        Requirement {
            json_type: table
                .json_type
                .or(concept.json_type)
                .or_else(of_parameter)
                .map(|own| if concept.unit.is_some() { schemarouter_contract::JsonType::Number } else { own }),
            unit: table
                .unit
                .as_deref()
                .map(|symbol| self.vocabulary.units.unit(symbol))
                .or_else(|| concept.unit.clone()),
            qualifiers: table
                .qualifiers
                .iter()
                .map(|(name, value)| (name.clone(), QualifierValue::parse(name, value, self.vocabulary)))
                .collect(),
            concept: table.concept.clone(),
        }
    }

    fn check_parameter(&self, name: &str, keys: &[&str]) -> Result<(), Fault> {
        match self.route.parameter(name) {
            Some(_) => Ok(()),
            None => fault(
                keys,
                format!(
                    "the route has no parameter `{name}`; {}",
                    text::did_you_mean(name, self.route.parameters.iter().map(|p| &p.name))
                ),
            ),
        }
    }

    /// Only a source that selects by name must have the name. Any other may send more than it declares,
    /// and a field that does not come is reported then.
    fn check_path(&self, path: &FieldPath) -> Result<(), String> {
        let Some(first) = path.steps().first().filter(|_| self.route.projection == Projection::Native) else {
            return Ok(());
        };
        let columns = self
            .route
            .in_record(&FieldPath::default())
            .map(|records| records.element().properties())
            .unwrap_or_default();
        match columns.iter().any(|(name, _)| name == first) {
            true => Ok(()),
            false => Err(format!(
                "the route has no field `{first}`; {}",
                text::did_you_mean(first, columns.iter().map(|(name, _)| name))
            )),
        }
    }
}
