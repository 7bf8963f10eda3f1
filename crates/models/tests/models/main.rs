//! The public API, against fakes: these tests need no network and no downloaded model.

#![cfg(test)]

mod cache;
#[cfg(feature = "local")]
mod local;
mod remote;
#[cfg(feature = "local")]
mod tiny_model;
