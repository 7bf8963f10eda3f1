//! SQLite, from a file that is opened read-only or a script that is loaded into memory.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::limits::Limit;
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Batch, Connection, ErrorCode, OpenFlags};
use schemarouter_contract::{JsonType, Problem, ProblemKind, text};
use schemarouter_runtime::{CallError, MAX_REPLY_BYTES, lock};
use serde_json::Value;

use super::select::Statement;
use super::{Column, Database, Dialect, Relation, Relations, Rows, quoted};
use crate::http::data_url;
use crate::{MAX_DOCUMENT_BYTES, Settings, read_file};

/// How many steps of SQLite's machine pass between two looks at whether to stop.
const STEPS_BETWEEN_CHECKS: i32 = 2000;

enum Sqlite {
    /// With its idle connections.
    File(PathBuf, Mutex<Vec<Connection>>),
    Memory(Mutex<Connection>),
}

pub(super) async fn open(path: &Path, settings: &Settings) -> Result<(Box<dyn Database>, Relations), Problem> {
    let (path, queries, timeout) = (path.to_owned(), settings.queries.clone(), settings.timeout);
    let place = path.display().to_string();
    let opened = tokio::task::spawn_blocking(move || {
        let is_script = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("sql"));
        let connection = if is_script { load_script(&path, timeout)? } else { connect(&path)? };
        let names = table_names(&connection)
            .map_err(|error| format!("{error}; give a SQLite file, or a script whose name ends in .sql"))?;
        let tables = names.into_iter().map(|name| {
            let relation = Relation {
                from: quoted(&name),
                name: name.clone(),
                description: String::new(),
                parameters: Vec::new(),
                columns: Vec::new(),
            };
            (name, Ok(relation))
        });
        let queries =
            queries.iter().map(|(name, query)| (name.clone(), Relation::of_query(name, query, Dialect::Sqlite)));
        let described = |(name, relation): (String, Result<Relation, String>)| {
            relation.and_then(|relation| with_columns(&connection, relation)).map_err(|reason| (name, reason))
        };
        let relations: Relations = tables.chain(queries).map(described).collect();
        Ok((
            if is_script {
                Sqlite::Memory(Mutex::new(connection))
            } else {
                Sqlite::File(path, Mutex::new(vec![connection]))
            },
            relations,
        ))
    });
    let (database, relations) = opened
        .await
        .unwrap_or_else(|error| Err(error.to_string()))
        .map_err(|cause: String| ProblemKind::Source.because(format!("{place}: {cause}")))?;
    Ok((Box::new(Arc::new(database)), relations))
}

fn connect(path: &Path) -> Result<Connection, String> {
    std::fs::metadata(path).map_err(|error| format!("cannot be read: {error}; check the path"))?;
    let open = || {
        let connection =
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        confine(&connection)?;
        connection.pragma_update(None, "query_only", true).map(|()| connection)
    };
    open().map_err(|error| error.to_string())
}

/// Without `ATTACH`, and so without `VACUUM INTO`, nothing can reach another file.
fn confine(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_REPLY_BYTES as i32).map(drop)
}

fn load_script(path: &Path, timeout: Duration) -> Result<Connection, String> {
    let script = read_file(path, MAX_DOCUMENT_BYTES)?;
    if let Some(line) = script.lines().position(|line| line.contains('\0')) {
        return Err(format!("line {} has a NUL character, at which SQLite would stop reading; remove it", line + 1));
    }
    let mut connection = Connection::open_in_memory()
        .and_then(|connection| confine(&connection).map(|()| connection))
        .map_err(|error| error.to_string())?;
    let started = Instant::now();
    connection
        .progress_handler(STEPS_BETWEEN_CHECKS, Some(move || started.elapsed() > timeout))
        .map_err(|error| error.to_string())?;
    // SQLite copies all the text that it is given for each statement, so it is given them one at a time.
    let (mut start, mut line) = (0, 1);
    for end in statement_ends(&script) {
        let statement = &script[start..end];
        let run = || {
            Batch::new(&connection, statement)
                .for_each(|mut prepared| prepared.raw_query().map(|_| Ok(())).count().map(drop))
        };
        match run() {
            // A trigger's body has semicolons of its own.
            Err(error) if end < script.len() && error.to_string().starts_with("incomplete input") => continue,
            Err(error) => {
                let first_line = line
                    + statement
                        .lines()
                        .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with("--"))
                        .count();
                return Err(format!(
                    "the statement at line {first_line} fails: {}; mend it there",
                    cause(&error, timeout)
                ));
            }
            Ok(()) => (start, line) = (end, line + statement.matches('\n').count()),
        }
    }
    let finish = connection
        .progress_handler(0, None::<fn() -> bool>)
        .and_then(|()| connection.pragma_update(None, "query_only", true));
    finish.map(|()| connection).map_err(|error| error.to_string())
}

fn cause(error: &rusqlite::Error, timeout: Duration) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        _ if error.sqlite_error_code() == Some(ErrorCode::OperationInterrupted) => {
            format!("the script takes longer than the source's `timeout` of {timeout:?}")
        }
        _ => error.to_string(),
    }
}

/// Where each semicolon outside quotes and comments ends, and where the script does.
fn statement_ends(script: &str) -> Vec<usize> {
    let (mut ends, mut at) = (Vec::new(), 0);
    while let Some(found) = script[at..].find([';', '\'', '"', '`', '[', '-', '/']) {
        let rest = &script[at + found..];
        let through = |closer: &str| rest[1..].find(closer).map_or(rest.len(), |inside| 1 + inside + closer.len());
        at += found
            + match &rest[..1] {
                "[" => through("]"),
                "-" if rest.starts_with("--") => through("\n"),
                "/" if rest.starts_with("/*") => through("*/"),
                ";" | "-" | "/" => 1,
                quote => through(quote),
            };
        ends.extend(rest.starts_with(';').then_some(at));
    }
    ends.push(script.len());
    ends
}

fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type != 'shadow' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name";
    connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

fn with_columns(connection: &Connection, relation: Relation) -> Result<Relation, String> {
    let read = || {
        let keys: Vec<String> = connection
            .prepare("SELECT name FROM pragma_table_info(?1) WHERE pk > 0")?
            .query_map([&relation.name], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let statement = connection.prepare(&format!("SELECT * FROM {}", relation.from))?;
        let column = |column: rusqlite::Column<'_>| {
            let (name, declared) = (column.name().to_owned(), column.decl_type().unwrap_or_default().to_owned());
            Column {
                json_type: json_type(&declared),
                is_key: keys.contains(&name),
                description: String::new(),
                name,
                declared,
            }
        };
        Ok(statement.columns().map(column).collect())
    };
    let columns = read().map_err(|error| cause(&error, Duration::ZERO))?;
    Ok(Relation { columns, ..relation })
}

/// By SQLite's rules of affinity. A date may be held as text or as a number, so it has no type.
fn json_type(declared: &str) -> Option<JsonType> {
    let declared = declared.to_ascii_uppercase();
    let has = |any: &[&str]| any.iter().any(|part| declared.contains(part));
    [
        (&["BOOL"][..], JsonType::Boolean),
        (&["INT"], JsonType::Integer),
        (&["CHAR", "CLOB", "TEXT"], JsonType::String),
        (&["REAL", "FLOA", "DOUB", "NUMERIC", "DECIMAL"], JsonType::Number),
    ]
    .into_iter()
    .find_map(|(parts, json_type)| has(parts).then_some(json_type))
}

/// Stops the statement when the call that waits for it is dropped.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[async_trait]
impl Database for Arc<Sqlite> {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    async fn rows(&self, statement: Statement, max_bytes: u64) -> Result<Rows, CallError> {
        let guard = StopOnDrop(Arc::default());
        let (database, stop) = (Arc::clone(self), Arc::clone(&guard.0));
        let running = tokio::task::spawn_blocking(move || match &*database {
            Sqlite::Memory(connection) => query(&mut lock(connection), &statement, max_bytes, stop),
            Sqlite::File(path, idle) => {
                let kept = lock(idle).pop();
                let mut connection = kept.map_or_else(
                    || connect(path).map_err(|cause| CallError::Unreachable(format!("the database {cause}"))),
                    Ok,
                )?;
                let rows = query(&mut connection, &statement, max_bytes, stop);
                lock(idle).push(connection);
                rows
            }
        });
        running.await.unwrap_or_else(|error| Err(CallError::Interrupted(error.to_string())))
    }
}

fn query(
    connection: &mut Connection,
    statement: &Statement,
    max_bytes: u64,
    stop: Arc<AtomicBool>,
) -> Result<Rows, CallError> {
    let failed = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(
            ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure,
        ) => CallError::Unreachable(error.to_string()),
        _ => CallError::Reported(cause(&error, Duration::ZERO)),
    };
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || stop.load(Ordering::Relaxed))).map_err(failed)?;
    let mut prepared = connection.prepare(&statement.sql).map_err(failed)?;
    let (width, wanted) = (prepared.column_count(), prepared.parameter_count());
    let mut cursor =
        prepared.query(rusqlite::params_from_iter(statement.values.iter().take(wanted).map(to_sql))).map_err(failed)?;
    let mut found = Rows::default();
    while let Some(row) = cursor.next().map_err(failed)? {
        let values = (0..width)
            .map(|at| row.get_ref(at).map(|held| from_sql(held, &mut found)))
            .collect::<Result<_, _>>()
            .map_err(failed)?;
        found.rows.push(values);
        if found.bytes > max_bytes {
            return Err(CallError::TooLarge(max_bytes));
        }
    }
    Ok(found)
}

fn to_sql(value: &Value) -> SqlValue {
    match value {
        Value::Null => SqlValue::Null,
        Value::Bool(flag) => SqlValue::Integer((*flag).into()),
        Value::Number(number) => {
            number.as_i64().map(SqlValue::Integer).or(number.as_f64().map(SqlValue::Real)).unwrap_or(SqlValue::Null)
        }
        other => SqlValue::Text(text::plain(other).into_owned()),
    }
}

fn from_sql(held: ValueRef<'_>, found: &mut Rows) -> Value {
    found.bytes += held.as_bytes().map_or(8, |bytes| bytes.len() as u64);
    match held {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(whole) => whole.into(),
        ValueRef::Real(real) if real.is_finite() => real.into(),
        ValueRef::Real(infinite) => {
            found.numbers_as_text.push(infinite.to_string());
            infinite.to_string().into()
        }
        ValueRef::Text(bytes) => {
            str::from_utf8(bytes).map_or_else(|_| data_url("application/octet-stream", bytes), str::to_owned).into()
        }
        ValueRef::Blob(bytes) => data_url("application/octet-stream", bytes).into(),
    }
}
