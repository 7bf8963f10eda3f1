//! Models behind an OpenAI-compatible server.

mod chat;
mod connection;
mod embeddings;
mod endpoint;

pub use chat::ChatEndpoint;
pub use embeddings::RemoteEncoder;
pub use endpoint::Endpoint;
