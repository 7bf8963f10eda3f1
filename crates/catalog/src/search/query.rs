//! A search query: its words, clause by clause.

use crate::Snapshot;
use crate::lexicon::Sense;
use crate::words::{self, Term};

const MAX_CLAUSES: usize = 8;
/// Fewer words than this are part of the next clause.
const SHORTEST_CLAUSE: usize = 3;
/// The weights of words that are probably values.
const QUOTED: f32 = 0.6;
const CAPITALISED: f32 = 0.8;
const NUMBER: f32 = 0.4;
/// The weight of two words read as one, like `user name`.
const JOINED: f32 = 0.7;
/// What each repetition adds to a word's weight.
const REPEATED: f32 = 0.2;
/// Words after which a new request starts.
const SEQUENCERS: [&str; 8] =
    ["then", "also", "next", "finally", "additionally", "lastly", "afterwards", "furthermore"];

pub(super) struct Word {
    pub term: Term,
    pub senses: Vec<Sense>,
    /// Less than 1 for a word that is probably part of a value.
    pub weight: f32,
    /// A bit for each clause that has it.
    pub clauses: u8,
}

pub(super) struct Query {
    pub words: Vec<Word>,
    pub clauses: usize,
    /// Whether it calls something by a name or a quoted title.
    pub has_name: bool,
    /// Whether it states something that looks like an id.
    pub has_id: bool,
}

impl Query {
    pub fn parse(text: &str, snapshot: &Snapshot) -> Self {
        let mut query = Self { words: Vec::new(), clauses: 0, has_name: false, has_id: false };
        let (mut clause, mut in_clause, mut quoted, mut starts_sentence) = (0, 0, false, true);
        let mut previous = String::new();
        for chunk in text.split_whitespace() {
            let bare = chunk.trim_matches(|c: char| !c.is_alphanumeric());
            let lower = bare.to_lowercase();
            let opens_clause = starts_sentence || SEQUENCERS.contains(&lower.as_str()) || lower == "and";
            if opens_clause && !quoted && in_clause >= SHORTEST_CLAUSE && clause + 1 < MAX_CLAUSES {
                (clause, in_clause) = (clause + 1, 0);
            }
            quoted |= chunk.starts_with(['"', '“', '\'', '‘']);
            let capitalised =
                !starts_sentence && bare.starts_with(char::is_uppercase) && bare.chars().any(char::is_lowercase);
            query.has_name |= quoted || capitalised;
            query.has_id |= bare.chars().filter(char::is_ascii_digit).count() > 4 || lower == "id";
            let weight = if quoted {
                QUOTED
            } else if capitalised {
                CAPITALISED
            } else {
                1.0
            };
            for word in words::split(chunk) {
                let joined = format!("{previous}{word}");
                if !previous.is_empty()
                    && snapshot.rarity(Term::of(&joined)).is_some()
                    && Term::of(&joined) != Term::of(&previous)
                {
                    query.add(&joined, weight * JOINED, clause, snapshot);
                }
                previous.clear();
                if !words::is_stop_word(&word) {
                    let is_number = word.starts_with(|c: char| c.is_ascii_digit());
                    query.add(&word, if is_number { NUMBER } else { weight }, clause, snapshot);
                    in_clause += 1;
                    previous = word;
                }
            }
            quoted &= !chunk.trim_end_matches(['.', ',', '?', '!', ';', ':', ')']).ends_with(['"', '”', '\'', '’']);
            starts_sentence = chunk.trim_end_matches(['"', '”']).ends_with(['.', '?', '!', ';']);
        }
        query.clauses = clause + 1;
        query
    }

    fn add(&mut self, word: &str, weight: f32, clause: usize, snapshot: &Snapshot) {
        let term = Term::of(word);
        match self.words.iter_mut().find(|known| known.term == term) {
            Some(known) => {
                known.weight = (known.weight.max(weight) + REPEATED * weight).min(2.0);
                known.clauses |= 1 << clause;
            }
            None => self.words.push(Word { term, senses: snapshot.senses(word), weight, clauses: 1 << clause }),
        }
    }
}
