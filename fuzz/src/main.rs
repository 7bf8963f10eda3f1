//! Gives libFuzzer's inputs to the target that `FUZZ_TARGET` names. `fuzz/run` builds and starts it.

#![no_main]

use std::sync::LazyLock;

use schemarouter_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("there is no such target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(&String::from_utf8_lossy(bytes));
});
