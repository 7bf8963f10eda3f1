//! The seam between search and whatever makes its vectors.

use crate::ModelError;

/// Turns texts into unit-length vectors, so that a dot product is a cosine.
pub trait Encoder: Send + Sync {
    /// Names the vectors that this encoder makes: it changes whenever they would, and holds no secret.
    fn identity(&self) -> &str;

    /// Gives one vector for each text, in order, all of one length. Blocks until they are ready.
    fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError>;
}

/// Scales a vector to length one, unless it has no direction or is not finite.
pub(crate) fn unit_length(vector: &[f32]) -> Option<Vec<f32>> {
    // In `f64`, no square of an `f32` overflows or vanishes.
    let length = vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    length.is_normal().then(|| vector.iter().map(|&x| (f64::from(x) / length) as f32).collect())
}
