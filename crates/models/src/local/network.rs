//! Running the ONNX graph on one batch.

use std::mem;

use rten::{Model, ModelOptions, NodeId, RunOptions, Value};

use super::files::ModelFile;
use super::pooling::Pooling;
use crate::ModelError;

pub(super) struct Network {
    model: Model,
    input_ids: NodeId,
    attention_mask: NodeId,
    token_type_ids: Option<NodeId>,
    token_vectors: NodeId,
    pooling: Pooling,
}

impl Network {
    pub(super) fn load(mut file: ModelFile, pooling: Pooling) -> Result<Self, ModelError> {
        // Packing the weights once, and not on each run, is what makes a short query fast.
        let loaded = ModelOptions::with_all_ops().prepack_weights(true).load(mem::take(&mut file.bytes));
        let model = loaded.map_err(|error| file.unusable(error))?;
        let input = |name| model.find_node(name).ok_or_else(|| file.unusable(format!("it has no input `{name}`")));
        let output = ["last_hidden_state", "token_embeddings"].into_iter().find_map(|name| model.find_node(name));
        let output = output.or_else(|| model.output_ids().first().copied());
        Ok(Self {
            input_ids: input("input_ids")?,
            attention_mask: input("attention_mask")?,
            token_type_ids: model.find_node("token_type_ids"),
            token_vectors: output.ok_or_else(|| file.unusable("it has no output"))?,
            pooling,
            model,
        })
    }

    /// Gives a unit vector for each list of token ids.
    pub(super) fn run(&self, batch: &[&[i32]], options: Option<RunOptions>) -> Result<Vec<Vec<f32>>, String> {
        let width = batch.iter().map(|ids| ids.len()).max().unwrap_or(0);
        let mut inputs = vec![
            (self.input_ids, padded(batch, width, |id| id)?.into()),
            (self.attention_mask, padded(batch, width, |_| 1)?.into()),
        ];
        if let Some(token_type_ids) = self.token_type_ids {
            inputs.push((token_type_ids, padded(batch, width, |_| 0)?.into()));
        }
        let [output] = self.model.run_n(inputs, [self.token_vectors], options).map_err(|error| error.to_string())?;
        let (dimensions, numbers) = match output.into_shape_vec::<f32, 3>() {
            Ok(([texts, tokens, dimensions], numbers))
                if [texts, tokens] == [batch.len(), width] && !numbers.is_empty() =>
            {
                (dimensions, numbers)
            }
            _ => return Err("its output is not one vector for each token".to_owned()),
        };
        let texts = numbers.chunks_exact(width * dimensions).zip(batch);
        let vectors = texts.map(|(tokens, ids)| self.pooling.apply(tokens.chunks_exact(dimensions).take(ids.len())));
        vectors.collect::<Option<_>>().ok_or_else(|| "it gave a vector that is zero or not finite".to_owned())
    }
}

/// A matrix with a row for each text and a cell for each token, filled up with zeros that the mask hides.
fn padded(batch: &[&[i32]], width: usize, cell: impl Fn(i32) -> i32) -> Result<Value, String> {
    let mut cells = Vec::with_capacity(batch.len() * width);
    for (row, ids) in batch.iter().enumerate() {
        cells.extend(ids.iter().map(|&id| cell(id)));
        cells.resize((row + 1) * width, 0);
    }
    Value::from_shape([batch.len(), width], cells).map_err(|error| error.to_string())
}
