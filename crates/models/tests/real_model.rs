//! The default model, from the real hub.

#![cfg(test)]

use std::sync::LazyLock;

use schemarouter_models::{Encoder, LocalModel};

static MODEL: LazyLock<LocalModel> =
    LazyLock::new(|| LocalModel::open("Xenova/all-MiniLM-L6-v2", None, &|_, _| {}).unwrap());

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
#[ignore = "downloads a model; run by the real-peer suite"]
fn cosines_are_those_that_sentence_transformers_publishes() {
    let texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."];
    let vectors = MODEL.encode(&texts).unwrap();
    assert_eq!(vectors[0].len(), 384);
    for (a, b, published) in [(0, 0, 1.0), (0, 1, 0.6660), (0, 2, 0.1046), (1, 2, 0.1411)] {
        let found = cosine(&vectors[a], &vectors[b]);
        assert!((found - published).abs() < 1e-3, "{found} instead of {published}");
    }
}

#[test]
#[ignore = "downloads a model; run by the real-peer suite"]
fn a_vector_does_not_depend_on_its_batch() {
    let long = "list the open issues of a repository ".repeat(500);
    let texts = ["delete a pet", &long, "", "東京の天気 🌧\0", &long[..400], "band gap of silicon"];
    for (text, batched) in texts.iter().zip(MODEL.encode(&texts).unwrap()) {
        assert!(cosine(&MODEL.encode(&[text]).unwrap()[0], &batched) > 0.9999, "{text}");
    }
}
