use std::fs;

use schemarouter_models::{Encoder, LocalModel, ModelError};
use tempfile::TempDir;

use crate::tiny_model;

const POOLING: &str = "1_Pooling/config.json";

fn open(folder: &TempDir) -> Result<LocalModel, ModelError> {
    LocalModel::open(folder.path().to_str().unwrap(), None, &|_, _| panic!("a folder needs no download"))
}

fn with_file(path: &str, content: &str) -> TempDir {
    let folder = tiny_model::folder();
    let path = folder.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
    folder
}

#[track_caller]
fn assert_points_along(vector: &[f32], direction: [u16; 5]) {
    let direction = direction.map(f32::from);
    let length = direction.iter().map(|x| x * x).sum::<f32>().sqrt();
    assert_eq!(vector.len(), direction.len());
    assert!(vector.iter().zip(direction).all(|(a, b)| (a - b / length).abs() < 1e-6), "{vector:?} vs {direction:?}");
}

#[test]
fn many_texts_keep_their_order_and_ignore_padding() {
    let model = open(&tiny_model::folder()).unwrap();
    let cats: Vec<u16> = (0..200).map(|text| text * 37 % 90).collect();
    let texts: Vec<String> = cats.iter().map(|&cats| "cat ".repeat(cats.into())).collect();
    let vectors = model.encode(&texts.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    assert_eq!(vectors.len(), 200);
    vectors.iter().zip(cats).for_each(|(vector, cats)| assert_points_along(vector, [0, 1, 1, cats, 0]));
    assert!(model.encode(&[]).unwrap().is_empty());
}

#[test]
fn long_texts_are_cut_at_our_limit_or_the_models_lower_one() {
    let text = "dog ".repeat(300) + &"日".repeat(20_000);
    for (config, dogs) in [("{}", 254), (r#"{"max_seq_length": 512}"#, 254), (r#"{"max_seq_length": 16}"#, 14)] {
        let model = open(&with_file("sentence_bert_config.json", config)).unwrap();
        assert_points_along(&model.encode(&[&text]).unwrap()[0], [0, 1, 1, 0, dogs]);
    }
}

#[test]
fn the_pooling_config_is_honoured() {
    for (config, direction) in [
        (r#"{"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true}"#, [0, 1, 1, 2, 0]),
        (r#"{"pooling_mode_cls_token": true}"#, [0, 1, 0, 0, 0]),
        (r#"{"pooling_mode_lasttoken": true}"#, [0, 0, 1, 0, 0]),
        (r#"{"pooling_mode": "max"}"#, [0, 1, 1, 1, 0]),
    ] {
        let model = open(&with_file(POOLING, config)).unwrap();
        assert_points_along(&model.encode(&["cat cat", "dog dog dog"]).unwrap()[0], direction);
    }
}

#[test]
fn identity_follows_the_content_and_not_the_place() {
    let identity = |folder| open(&folder).unwrap().identity().to_owned();
    let plain = identity(tiny_model::folder());
    assert_eq!(identity(tiny_model::folder()), plain);
    assert_ne!(identity(with_file(POOLING, r#"{"pooling_mode": "cls"}"#)), plain);
    assert_ne!(identity(with_file("sentence_bert_config.json", r#"{"max_seq_length": 16}"#)), plain);
}

#[test]
fn a_missing_or_unusable_file_is_named() {
    assert!(matches!(open(&TempDir::new().unwrap()), Err(ModelError::MissingFile { file: "onnx/model.onnx", .. })));
    for (file, content) in
        [("model.onnx", "nonsense"), ("tokenizer.json", "{}"), (POOLING, r#"{"pooling_mode": "odd"}"#)]
    {
        let error = open(&with_file(file, content)).unwrap_err();
        assert!(matches!(&error, ModelError::Unusable { path, .. } if path.ends_with(file)), "{error}");
    }
}

#[test]
fn tokens_that_the_network_cannot_take_are_an_error() {
    let folder = tiny_model::folder();
    let file = folder.path().join("tokenizer.json");
    let mut tokenizer: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    tokenizer["model"]["vocab"]["bird"] = 5.into();
    tokenizer["post_processor"].take();
    fs::write(file, tokenizer.to_string()).unwrap();

    let model = open(&folder).unwrap();
    for texts in [&[""][..], &["bird"], &["bird"; 2000]] {
        assert!(matches!(model.encode(texts), Err(ModelError::Encoding { .. })));
    }
}
