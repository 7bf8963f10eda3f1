//! Databases. A table, a view or a named query is a read whose columns are its fields and its parameters.

#[cfg(feature = "postgres")]
mod postgres;
mod select;
mod sqlite;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use schemarouter_contract::{Effect, Filtering, JsonType, Output, Parameter, Problem, Projection, Route, Schema};
use schemarouter_runtime::{CallError, Link};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Adapter, Loaded, Settings, Skipped};
use select::{SqlBinding, Statement};

/// Reads the tables and views of a database, which is never written to.
pub struct Sql;

/// A parameterised query that configuration makes a route of.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedQuery {
    /// One `SELECT`, with `:name` for each parameter.
    pub sql: String,
    /// What it answers.
    #[serde(default)]
    pub description: String,
    /// The type of each parameter. All are required.
    #[serde(default)]
    pub parameters: BTreeMap<String, JsonType>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Column {
    name: String,
    /// `None` if it can hold anything.
    json_type: Option<JsonType>,
    /// The database's own name for its type.
    declared: String,
    description: String,
    is_key: bool,
}

/// Something that rows can be selected from.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Relation {
    name: String,
    description: String,
    /// What follows `FROM`.
    from: String,
    /// A named query's parameters, in the order of their numbers in `from`.
    parameters: Vec<(String, JsonType)>,
    columns: Vec<Column>,
}

/// Each relation, or its name and why it cannot be read.
type Relations = Vec<Result<Relation, (String, String)>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Sqlite,
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    Postgres,
}

/// The rows of one statement, each value as JSON.
#[derive(Default)]
struct Rows {
    rows: Vec<Vec<Value>>,
    bytes: u64,
    numbers_as_text: Vec<String>,
}

/// A way to run read-only statements. Dropping the future stops the statement.
#[async_trait]
trait Database: Send + Sync {
    fn dialect(&self) -> Dialect;
    async fn rows(&self, statement: Statement, max_bytes: u64) -> Result<Rows, CallError>;
}

#[async_trait]
impl Adapter for Sql {
    async fn load(&self, settings: &Settings) -> Result<Loaded, Problem> {
        let written = settings
            .database
            .as_deref()
            .ok_or_else(|| settings.needs("database", "a SQLite file, a .sql script or a postgres:// URL"))?;
        let (database, relations) = match written.split_once("://").map(|(scheme, _)| scheme) {
            None => sqlite::open(&settings.folder.join(written), settings).await?,
            #[cfg(feature = "postgres")]
            Some("postgres" | "postgresql") => postgres::open(written, settings).await?,
            Some(scheme) => {
                return Err(settings.needs(
                    "database",
                    &format!("this build reads no `{scheme}://` database; give a SQLite file or a .sql script"),
                ));
            }
        };
        let (mut routes, mut skipped, mut by_name) = (Vec::new(), Vec::new(), HashMap::new());
        for relation in relations {
            match relation {
                Ok(relation) if by_name.contains_key(&relation.name) => skipped.push(Skipped {
                    endpoint: relation.name,
                    reason: "a table has the same name; rename the query".to_owned(),
                }),
                Ok(relation) => {
                    routes.push(route(&relation, &shown(written), settings));
                    by_name.insert(relation.name.clone(), relation);
                }
                Err((endpoint, reason)) => skipped.push(Skipped { endpoint, reason }),
            }
        }
        let link =
            Link::Bound(Arc::new(SqlBinding { database, relations: by_name, max_records: settings.max_records }));
        Ok(Loaded { routes, skipped, notes: Vec::new(), link })
    }
}

/// A database's address without its user, password and options.
fn shown(written: &str) -> String {
    match url::Url::parse(written) {
        Ok(url) if url.has_host() => format!(
            "{}://{}{}{}",
            url.scheme(),
            url.host_str().unwrap_or_default(),
            url.port().map(|port| format!(":{port}")).unwrap_or_default(),
            url.path()
        ),
        _ => written.split('?').next().unwrap_or_default().to_owned(),
    }
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

impl Relation {
    /// A named query, as yet without its columns. Its `:name`s become the dialect's numbered parameters.
    fn of_query(name: &str, query: &NamedQuery, dialect: Dialect) -> Result<Self, String> {
        let parameters: Vec<_> = query.parameters.iter().map(|(name, json_type)| (name.clone(), *json_type)).collect();
        let (mut sql, mut rest) = (String::new(), query.sql.trim().trim_end_matches(';'));
        while let Some(first) = rest.chars().next() {
            let through = |closer: &str| rest[1..].find(closer).map_or(rest.len(), |at| at + 1 + closer.len());
            let length = match first {
                '\'' | '"' => through(&rest[..1]),
                '-' if rest.starts_with("--") => through("\n"),
                '/' if rest.starts_with("/*") => through("*/"),
                ':' if rest.starts_with("::") => 2,
                ':' => 1 + rest[1..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len() - 1),
                other => other.len_utf8(),
            };
            let (piece, after) = rest.split_at(length);
            match piece.strip_prefix(':').filter(|name| name.starts_with(char::is_alphabetic)) {
                Some(name) => {
                    let at = parameters.iter().position(|(known, _)| known == name).ok_or_else(|| {
                        format!("`:{name}` has no type; add `parameters.{name} = \"string\"` (or another type)")
                    })?;
                    sql.push_str(&dialect.parameter(at + 1, parameters[at].1));
                }
                None => sql.push_str(piece),
            }
            rest = after;
        }
        Ok(Self {
            name: name.to_owned(),
            description: query.description.clone(),
            from: format!("({sql}\n) AS named_query"),
            parameters,
            columns: Vec::new(),
        })
    }
}

fn route(relation: &Relation, database: &str, settings: &Settings) -> Route {
    let schema = |column: &Column, nullable: bool| {
        let mut keywords = Map::new();
        keywords.extend(
            column.json_type.map(|own| ("type".to_owned(), if nullable { json!([own, "null"]) } else { json!(own) })),
        );
        keywords.extend(
            Some(&column.description)
                .filter(|text| !text.is_empty())
                .map(|text| ("description".to_owned(), json!(text))),
        );
        keywords.extend(column.is_key.then(|| ("x-identifier".to_owned(), true.into())));
        let is_date = ["date", "time"].iter().any(|word| column.declared.to_lowercase().contains(word));
        keywords.extend(is_date.then(|| ("format".to_owned(), json!("date"))));
        Value::Object(keywords)
    };
    let own = relation.parameters.iter().map(|(name, json_type)| Parameter {
        name: name.clone(),
        required: true,
        schema: Schema::standalone(json!({"type": json_type})),
    });
    let columns =
        relation.columns.iter().filter(|column| relation.parameters.iter().all(|(name, _)| *name != column.name));
    let columns = columns.map(|column| Parameter {
        name: column.name.clone(),
        required: false,
        schema: Schema::standalone(schema(column, false)),
    });
    let properties: Map<_, _> =
        relation.columns.iter().map(|column| (column.name.clone(), schema(column, true))).collect();
    Route {
        description: relation.description.clone(),
        target: json!({"database": database, "from": relation.from}),
        parameters: own.chain(columns).collect(),
        outputs: vec![Output {
            when: "rows".to_owned(),
            schema: Schema::standalone(json!({"type": "array", "items": {"type": "object", "properties": properties}})),
        }],
        projection: Projection::Native,
        filtering: Filtering::ComparisonsAndWords,
        ..Route::new(&settings.source, &relation.name, Effect::Read)
    }
}
