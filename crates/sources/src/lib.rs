//! The protocols. Each [`Adapter`] turns a source's settings into routes and a binding.

mod adapter;
mod catalog;
mod document;
mod formula;
mod http;
mod openapi;
mod optimade;
mod schema_import;
mod sql;
mod tools;

pub use adapter::{Adapter, LastKnown, Loaded, Settings, Skipped};
pub use catalog::Catalog;
pub use document::{Location, MAX_DOCUMENT_BYTES, read_file};
pub use formula::Formula;
pub use http::{Auth, Network};
pub use openapi::OpenApi;
pub use optimade::Optimade;
pub use sql::{NamedQuery, Sql};
pub use tools::{import_schema, set_input};
