//! Many vectors, a byte to a number, and their cosines with one more.

use crate::halves::in_halves;

/// The cosine of two vectors of unit length.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Rows of vectors of unit length.
pub(crate) struct Matrix {
    values: Vec<i8>,
    scales: Vec<f32>,
}

impl Matrix {
    pub fn new(vectors: &[Vec<f32>]) -> Self {
        let mut values = Vec::with_capacity(vectors.iter().map(Vec::len).sum());
        let scales = vectors.iter().map(|vector| quantise(vector, &mut values)).collect();
        Self { values, scales }
    }

    pub fn len(&self) -> usize {
        self.scales.len()
    }

    /// The cosine of `vector` with each row.
    pub fn cosines(&self, vector: &[f32]) -> Vec<f32> {
        let mut query = Vec::new();
        let scale = quantise(vector, &mut query);
        let mut cosines: Vec<f32> = self.scales.iter().map(|own| own * scale).collect();
        in_halves(&mut cosines, |start, factors| {
            multiply(factors, self.values.get(start * query.len()..).unwrap_or_default(), &query);
        });
        cosines
    }
}

/// Multiplies each factor by its row's dot product with `query`, using the widest instructions that this processor has.
fn multiply(factors: &mut [f32], rows: &[i8], query: &[i8]) {
    let query: Vec<i16> = query.iter().copied().map(i16::from).collect();
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (factor, row) in factors.iter_mut().zip(rows.chunks_exact(query.len().max(1))) {
                let mut dot = 0;
                for (&a, &b) in row.iter().zip(&query) {
                    dot += i32::from(a) * i32::from(b);
                }
                *factor *= dot as f32;
            }
        },
    );
}

fn quantise(vector: &[f32], into: &mut Vec<i8>) -> f32 {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
    into.extend(vector.iter().map(|value| (value / scale).round() as i8));
    scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantised_cosines_are_the_plain_ones_on_one_thread_or_two() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (rows, width) in [(0, 384), (9, 7), (50, 384), (301, 1001)] {
            let mut unit = || {
                let vector: Vec<f32> = (0..width).map(|_| rng.f32() - 0.3).collect();
                let length = cosine(&vector, &vector).sqrt();
                vector.into_iter().map(|value| value / length).collect::<Vec<_>>()
            };
            let (query, distinct) = (unit(), [(); 11].map(|()| unit()));
            let vectors: Vec<_> = distinct.iter().cycle().take(rows).cloned().collect();
            let cosines = Matrix::new(&vectors).cosines(&query);
            assert_eq!(cosines.len(), rows);
            for (fast, plain) in cosines.iter().zip(distinct.map(|vector| cosine(&vector, &query)).iter().cycle()) {
                assert!((fast - plain).abs() < 0.01, "{fast} is not {plain}");
            }
        }
    }
}
