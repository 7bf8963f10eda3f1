//! SchemaRouter's embedding models and chat client.
//!
//! An [`Encoder`] turns texts into vectors: `LocalModel` (feature `local`) does so in process and [`RemoteEncoder`]
//! asks an OpenAI-compatible server. [`CachedEncoder`] wraps either, so that only changed texts are encoded.
//! [`ChatEndpoint`] asks a chat model for JSON. Nothing here knows about routes or catalogs.

mod background;
mod cache;
mod encoder;
mod error;
mod http;
#[cfg(feature = "local")]
mod local;
mod remote;

pub use cache::CachedEncoder;
pub use encoder::Encoder;
pub use error::ModelError;
#[cfg(feature = "local")]
pub use local::LocalModel;
pub use remote::{ChatEndpoint, Endpoint, RemoteEncoder};
