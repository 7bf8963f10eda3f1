//! OpenAPI 2.0, 3.0 and 3.1.
//!
//! `read` takes each operation out of the document, `build` makes it a route and an [`Operation`],
//! and `binding` sends that, with `encode` for the arguments and `paging` for further records.

mod binding;
mod body;
mod build;
mod encode;
mod operation;
mod paging;
mod read;
mod security;
mod servers;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use schemarouter_contract::{Problem, text};
use schemarouter_runtime::Link;

use crate::document::Lazy;
use crate::http::Http;
use crate::schema_import::Importer;
use crate::{Adapter, Loaded, Location, Settings, Skipped};
use binding::OpenApiBinding;
use operation::Operation;
use security::Security;
use servers::Servers;

/// Reads an OpenAPI document.
pub struct OpenApi;

#[async_trait]
impl Adapter for OpenApi {
    async fn load(&self, settings: &Settings) -> Result<Loaded, Problem> {
        let location =
            settings.spec.as_ref().ok_or_else(|| settings.needs("spec", "the OpenAPI document's file or URL"))?;
        import(&location.read_whole(settings).await?, location, settings)
    }
}

fn import(json: &str, location: &Location, settings: &Settings) -> Result<Loaded, Problem> {
    let document = Lazy::parse(json).map_err(|cause| location.problem(cause))?;
    let version =
        ["openapi", "swagger"].map(|key| document.value_of(key)).into_iter().find(|version| !version.is_null());
    let version = version.ok_or_else(|| {
        location.problem(
            "it has no `openapi` or `swagger` version, so it is not an OpenAPI document; check `spec` and `kind`",
        )
    })?;
    let version = text::plain(&version);
    if !version.starts_with(['2', '3']) {
        return Err(
            location.problem(format!("version `{version}` is not supported; convert it to OpenAPI 2.0, 3.0 or 3.1"))
        );
    }
    if matches!(document.get("paths"), Some(Lazy::Other)) {
        return Err(location.problem("`paths` is not an object of paths; mend it"));
    }
    let resolve = |reference: &str| document.resolve(reference);
    let mut importer =
        Importer::new(&resolve, version.starts_with('2') || version == "3" || version.starts_with("3.0"));
    let (drafts, mut skipped) = read::operations(&document, &mut importer);
    let imported = importer.finish();

    let servers = Servers::new(&document, location, settings);
    let security = Security::new(&document, &servers, settings);
    let (mut routes, mut operations, mut names) = (Vec::new(), HashMap::<String, Operation>::new(), HashSet::new());
    // An id that several operations share names none of them, whichever comes first in the file.
    let repeated: HashSet<String> =
        drafts.iter().filter(|draft| !names.insert(&draft.endpoint)).map(|draft| draft.endpoint.clone()).collect();
    for mut draft in drafts {
        if repeated.contains(&draft.endpoint) {
            draft.endpoint = format!("{} {}", draft.method, draft.path);
        }
        let endpoint = draft.endpoint.clone();
        match build::route(draft, &imported, &servers, &security, settings) {
            Ok((route, operation)) => {
                routes.push(route);
                operations.insert(endpoint, operation);
            }
            Err(reason) => skipped.push(Skipped { endpoint, reason }),
        }
    }
    let link = match servers.home() {
        Err(why) if operations.values().all(|operation| operation.server.is_err()) => Link::Unbound(why),
        home => Link::Bound(Arc::new(OpenApiBinding {
            http: Http::new(settings, home.as_ref().ok())?,
            operations,
            max_records: settings.max_records,
        })),
    };
    Ok(Loaded { routes, skipped, notes: imported.unenforced, link })
}
