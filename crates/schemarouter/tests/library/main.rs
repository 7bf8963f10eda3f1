//! The `Router`, with bindings that are plain functions.
#![cfg(test)]

mod concurrency;
mod conformance;
mod extensions;
mod garbage;
mod health;
mod properties;
mod public_api;
mod stage;
