//! A model small enough to reason about: each token's vector is its own axis, so a mean counts tokens.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

const TOKENS: usize = 5;

/// A folder whose model has the axes unknown (also padding), start, end, `cat` and `dog`.
pub fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let tokenizer = json!({
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": { "type": "BertPreTokenizer" },
        "post_processor": { "type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2] },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": { "[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "cat": 3, "dog": 4 },
        },
    });
    fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    fs::write(folder.path().join("model.onnx"), onnx()).unwrap();
    folder
}

/// A graph of one `Gather` from the identity matrix. The field numbers are those of `onnx.proto`.
fn onnx() -> Vec<u8> {
    let cells = (0..TOKENS * TOKENS).flat_map(|cell| f32::from(cell / TOKENS == cell % TOKENS).to_le_bytes());
    let axes =
        [number(1, TOKENS), number(1, TOKENS), number(2, 1), field(8, "axes"), field(9, cells.collect::<Vec<_>>())];
    let gather = [field(1, "axes"), field(1, "input_ids"), field(2, "last_hidden_state"), field(4, "Gather")];
    let graph = [
        field(1, gather.concat()),
        field(5, axes.concat()),
        field(11, field(1, "input_ids")),
        field(11, field(1, "attention_mask")),
        field(12, field(1, "last_hidden_state")),
    ];
    [number(1, 8), field(7, graph.concat()), field(8, number(2, 14))].concat()
}

fn number(tag: u8, value: usize) -> Vec<u8> {
    [vec![tag << 3], varint(value)].concat()
}

fn field(tag: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    [&[tag << 3 | 2], &varint(content.as_ref().len())[..], content.as_ref()].concat()
}

fn varint(value: usize) -> Vec<u8> {
    if value < 0x80 { vec![value as u8] } else { [vec![value as u8 | 0x80], varint(value >> 7)].concat() }
}
