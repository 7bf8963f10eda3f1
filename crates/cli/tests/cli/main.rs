//! The real binary, in a temporary folder, against recording upstreams.
#![cfg(test)]

mod bad_input;
mod cache;
mod concepts;
mod drift;
mod fallback;
mod gate;
mod gateway;
mod odata;
mod optimade;
mod project;
mod questions;
mod readme;
mod search;
mod setup;
mod slips;
mod sql;
mod transport;
mod wire;
