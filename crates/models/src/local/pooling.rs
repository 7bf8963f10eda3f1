//! From one vector per token to one vector per text.

use serde_json::{Map, Value};

use super::files::ModelFile;
use crate::ModelError;
use crate::encoder::unit_length;

#[derive(Clone, Copy, Debug)]
pub(super) enum Pooling {
    Mean,
    Max,
    FirstToken,
    LastToken,
}

impl Pooling {
    /// Reads a sentence-transformers pooling config, which either names its mode or has a flag for each.
    pub(super) fn from_config(file: &ModelFile) -> Result<Self, ModelError> {
        let config: Map<String, Value> = file.json()?;
        let flags =
            config.iter().filter(|(_, on)| **on == true).filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
        let named = config.get("pooling_mode").and_then(Value::as_str);
        let modes: Vec<&str> = named.map_or_else(|| flags.collect(), |mode| vec![mode]);
        match modes[..] {
            // The means differ only in scale, which unit length removes.
            ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Self::Mean),
            ["max" | "max_tokens"] => Ok(Self::Max),
            ["cls" | "cls_token"] => Ok(Self::FirstToken),
            ["lasttoken"] => Ok(Self::LastToken),
            [] => Err(file.unusable("it names no pooling mode")),
            _ => Err(file.unusable(format!("pooling by `{}` is not supported", modes.join(" and ")))),
        }
    }

    /// Pools a text's token vectors, padding excluded, into a unit vector.
    pub(super) fn apply<'a>(self, mut tokens: impl Iterator<Item = &'a [f32]>) -> Option<Vec<f32>> {
        let combine = match self {
            Self::FirstToken => return unit_length(tokens.next()?),
            Self::LastToken => return unit_length(tokens.last()?),
            Self::Mean => |a, b| a + b,
            Self::Max => f32::max,
        };
        let mut pooled = tokens.next()?.to_vec();
        for token in tokens {
            pooled.iter_mut().zip(token).for_each(|(so_far, &number)| *so_far = combine(*so_far, number));
        }
        unit_length(&pooled)
    }
}
