use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, mem, thread};

use schemarouter_models::{CachedEncoder, Encoder, ModelError};
use tempfile::TempDir;

/// Notes what it is asked, and fails on the text "fail".
struct Counting {
    identity: &'static str,
    dimensions: usize,
    asked: Arc<Mutex<Vec<String>>>,
}

fn vector(text: &str, dimensions: usize) -> Vec<f32> {
    blake3::hash(text.as_bytes()).as_bytes().iter().take(dimensions).map(|&byte| f32::from(byte)).collect()
}

impl Encoder for Counting {
    fn identity(&self) -> &str {
        self.identity
    }

    fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        if texts.contains(&"fail") {
            return Err(ModelError::Encoding { model: self.identity.into(), cause: "told to fail".into() });
        }
        self.asked.lock().unwrap().extend(texts.iter().map(|&text| text.to_owned()));
        Ok(texts.iter().map(|text| vector(text, self.dimensions)).collect())
    }
}

/// One run of a program that uses the cache.
struct Run {
    cache: CachedEncoder,
    dimensions: usize,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Run {
    fn new(folder: &Path) -> Self {
        Self::of("fake", 4, folder)
    }

    fn of(identity: &'static str, dimensions: usize, folder: &Path) -> Self {
        let asked = Arc::default();
        let encoder = Counting { identity, dimensions, asked: Arc::clone(&asked) };
        Self { cache: CachedEncoder::new(Box::new(encoder), folder), dimensions, asked }
    }

    /// Checks the vectors, and returns the texts that reached the encoder.
    fn keep(&self, texts: &[&str]) -> Vec<String> {
        self.check(texts, self.cache.encode_kept(texts, &|_, _| {}).unwrap())
    }

    fn check(&self, texts: &[&str], vectors: Vec<Vec<f32>>) -> Vec<String> {
        assert_eq!(vectors, texts.iter().map(|text| vector(text, self.dimensions)).collect::<Vec<_>>());
        mem::take(&mut self.asked.lock().unwrap())
    }
}

fn only_file(folder: &TempDir) -> PathBuf {
    let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 1);
    files[0].clone()
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

#[test]
fn only_changed_texts_are_encoded() {
    let folder = TempDir::new().unwrap();
    let run = Run::new(folder.path());
    assert_eq!(run.keep(&["a", "b", "a"]), ["a", "b"]);
    assert_eq!(run.keep(&["c", "b"]), ["c"]);
    assert_eq!(Run::new(folder.path()).keep(&["d", "c", "b", "a"]), ["d"]);
    assert_eq!(Run::of("another model", 4, folder.path()).keep(&["a"]), ["a"]);
}

#[test]
fn progress_counts_only_what_needs_encoding() {
    let (folder, texts) = (TempDir::new().unwrap(), numbered("text", 310));
    let (run, texts, reports) = (Run::new(folder.path()), borrowed(&texts), RefCell::new(Vec::new()));
    run.keep(&texts[..10]);
    for _ in 0..2 {
        run.cache.encode_kept(&texts, &|done, total| reports.borrow_mut().push((done, total))).unwrap();
    }
    assert_eq!(reports.into_inner(), [(0, 300), (256, 300), (300, 300)]);
}

#[test]
fn questions_use_the_cache_but_leave_no_trace() {
    let folder = TempDir::new().unwrap();
    Run::new(folder.path()).keep(&["confidential"]);
    let before = fs::read(only_file(&folder)).unwrap();
    let (run, texts) = (Run::new(folder.path()), ["who", "confidential", "why"]);
    for _ in 0..2 {
        assert_eq!(run.check(&texts, run.cache.encode_once(&texts).unwrap()), ["who", "why"]);
    }
    assert_eq!(fs::read(only_file(&folder)).unwrap(), before);
    assert!(!String::from_utf8_lossy(&before).contains("confidential"));
}

#[test]
fn work_before_a_failure_is_kept() {
    let (folder, texts) = (TempDir::new().unwrap(), numbered("text", 300));
    let failing = [borrowed(&texts), vec!["fail"]].concat();
    assert!(Run::new(folder.path()).cache.encode_kept(&failing, &|_, _| {}).is_err());
    assert_eq!(Run::new(folder.path()).keep(&borrowed(&texts)), texts[256..]);
}

#[test]
fn damage_to_any_byte_costs_only_what_it_touched() {
    let (folder, texts) = (TempDir::new().unwrap(), ["a", "b", "c"]);
    Run::new(folder.path()).keep(&texts);
    let (file, header, record) = (only_file(&folder), 16, 52);
    let sound = fs::read(&file).unwrap();
    assert_eq!(sound.len(), header + 3 * record);
    for at in 0..sound.len() {
        let first_hit = at.saturating_sub(header) / record;
        let mut flipped = sound.clone();
        flipped[at] ^= 0x40;
        let lost_to_flip = if at < header { &texts[..] } else { &texts[first_hit..=first_hit] };
        for (damaged, lost) in [(&flipped[..], lost_to_flip), (&sound[..at], &texts[first_hit..])] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(Run::new(folder.path()).keep(&texts), lost, "byte {at}");
            assert!(Run::new(folder.path()).keep(&texts).is_empty(), "byte {at}");
        }
    }
}

#[test]
fn an_unwritable_folder_leaves_the_cache_in_memory() {
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let run = Run::new(&not_a_folder.path().join("cache"));
    assert_eq!(run.keep(&["a"]), ["a"]);
    assert_eq!(run.keep(&["a", "b"]), ["b"]);
}

#[test]
fn writers_sharing_a_folder_lose_nothing() {
    let folder = TempDir::new().unwrap();
    let shares = ["a", "b", "c", "d"].map(|writer| numbered(writer, 200));
    let reader = Run::new(folder.path());
    reader.keep(&["early"]);
    thread::scope(|scope| {
        for share in &shares {
            let run = Run::new(folder.path());
            scope.spawn(move || borrowed(share).chunks(5).for_each(|texts| assert_eq!(run.keep(texts), texts)));
        }
    });
    assert!(reader.keep(&borrowed(&shares.concat())).is_empty());
    assert_eq!(fs::metadata(only_file(&folder)).unwrap().len(), 16 + 801 * 52);
}

#[test]
fn vectors_of_a_replaced_model_are_rebuilt() {
    let folder = TempDir::new().unwrap();
    Run::of("same name", 4, folder.path()).keep(&["a"]);
    assert_eq!(Run::of("same name", 6, folder.path()).keep(&["a", "b"]), ["b", "a", "b"]);

    let run = Run::of("same name", 8, folder.path());
    assert!(matches!(run.cache.encode_once(&["why"]), Err(ModelError::DimensionsChanged { before: 6, now: 8, .. })));
    assert_eq!(run.keep(&["a"]), ["why", "a"]);
}
