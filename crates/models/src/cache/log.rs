//! The cache on disk: an append-only file of equal-sized records.
//!
//! ```text
//! header: magic and version (8 bytes) | dimensions (u32) | crc32
//! record: key (32 bytes) | dimensions × f32 | crc32                  all little-endian
//! ```
//!
//! Appending costs the same however large the file is and never touches an older record. Equal sizes let a reader
//! step over a damaged record. Writers take a file lock; readers need none, because they ignore an unfinished tail.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::Key;

/// The version is in the name too, so that two releases sharing a folder do not erase each other's work.
const EXTENSION: &str = "v1.vectors";
const MAGIC: &[u8; 8] = b"SRVEC\0\0\x01";
const HEADER_BYTES: u64 = 16;
const CHECKSUM_BYTES: usize = 4;
/// Bounds what a header can make a reader allocate.
const MAX_DIMENSIONS: usize = 1 << 16;
const READ_BUFFER_BYTES: usize = 256 * 1024;

pub(super) struct Log {
    path: PathBuf,
    records_read: u64,
}

impl Log {
    pub(super) fn new(folder: &Path, name: &str) -> Self {
        Self { path: folder.join(format!("{name}.{EXTENSION}")), records_read: 0 }
    }

    /// Visits each sound record that earlier calls have not.
    pub(super) fn read_new(&mut self, mut visit: impl FnMut(Key, Vec<f32>)) -> io::Result<()> {
        let mut file = File::open(&self.path)?;
        let Some(dimensions) = read_header(&mut file) else { return Ok(()) };
        let records = whole_records(&file, dimensions)?;
        if records < self.records_read {
            // Someone started the file afresh.
            self.records_read = 0;
        }
        file.seek(SeekFrom::Start(offset_of(self.records_read, dimensions)))?;
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, file);
        let mut record = vec![0; record_bytes(dimensions)];
        while self.records_read < records {
            reader.read_exact(&mut record)?;
            self.records_read += 1;
            if let Some((key, numbers)) = verified(&record).and_then(<[u8]>::split_first_chunk) {
                visit(*key, numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect());
            }
        }
        Ok(())
    }

    /// Adds vectors of one length. A file that cannot hold them is started afresh.
    pub(super) fn append(&mut self, entries: &[(Key, Vec<f32>)]) -> io::Result<()> {
        let Some(dimensions) = entries.first().map(|(_, vector)| vector.len()) else { return Ok(()) };
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        file.lock()?;
        if read_header(&mut file) != Some(dimensions) {
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(&with_checksum([MAGIC.as_slice(), &(dimensions as u32).to_le_bytes()].concat()))?;
            self.records_read = 0;
        }
        // Starting after the last whole record overwrites whatever a killed writer left.
        file.seek(SeekFrom::Start(offset_of(whole_records(&file, dimensions)?, dimensions)))?;
        file.write_all(&entries.iter().flat_map(|(key, vector)| record(key, vector)).collect::<Vec<u8>>())
    }

    pub(super) fn remove(&mut self) -> io::Result<()> {
        fs::remove_file(&self.path)?;
        self.records_read = 0;
        Ok(())
    }
}

/// The dimensions, if the header is sound and of this version.
fn read_header(file: &mut File) -> Option<usize> {
    let mut header = [0; HEADER_BYTES as usize];
    file.read_exact(&mut header).ok()?;
    let dimensions = u32::from_le_bytes(verified(&header)?.strip_prefix(MAGIC)?.try_into().ok()?) as usize;
    (1..=MAX_DIMENSIONS).contains(&dimensions).then_some(dimensions)
}

fn record(key: &Key, vector: &[f32]) -> Vec<u8> {
    with_checksum(key.iter().copied().chain(vector.iter().flat_map(|number| number.to_le_bytes())).collect())
}

fn record_bytes(dimensions: usize) -> usize {
    size_of::<Key>() + dimensions * size_of::<f32>() + CHECKSUM_BYTES
}

fn offset_of(record: u64, dimensions: usize) -> u64 {
    HEADER_BYTES + record * record_bytes(dimensions) as u64
}

fn whole_records(file: &File, dimensions: usize) -> io::Result<u64> {
    Ok(file.metadata()?.len().saturating_sub(HEADER_BYTES) / record_bytes(dimensions) as u64)
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn verified(bytes: &[u8]) -> Option<&[u8]> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    (crc32fast::hash(content).to_le_bytes() == *checksum).then_some(content)
}
