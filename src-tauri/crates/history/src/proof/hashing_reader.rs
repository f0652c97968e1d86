//! Hashes a transcript while the agent's rules read it, so that the bytes that are verified are the
//! very bytes that are compared with the baseline.

use std::io::{self, Read};

use blake3::{Hash, Hasher};
use smoor_store::FilePosition;

/// A reader that hashes everything that passes through it. It also notes the hash of a prefix and
/// the bytes just before one offset, so that a proof can compare a transcript with what Smoor saw
/// earlier without reading it twice.
pub(super) struct HashingReader<R> {
    inner: R,
    hasher: Hasher,
    prefix_length: u64,
    prefix_hash: Option<Hash>,
    position_offset: u64,
    /// The bytes just before the offset that the caller asked to have noted, as far as they have
    /// been read.
    position_tail: Vec<u8>,
}

impl<R: Read> HashingReader<R> {
    /// Creates a reader that only hashes its whole input.
    pub(super) fn new(inner: R) -> Self {
        Self::with_checkpoints(inner, 0, 0)
    }

    /// Creates a reader that hashes its whole input, hashes the first `prefix_length` bytes
    /// separately, and keeps the bytes just before `position_offset`, which identify the text
    /// there.
    pub(super) fn with_checkpoints(inner: R, prefix_length: u64, position_offset: u64) -> Self {
        Self {
            inner,
            hasher: Hasher::new(),
            prefix_length,
            prefix_hash: None,
            position_offset,
            position_tail: Vec::new(),
        }
    }

    /// Returns the number of bytes that have been read.
    pub(super) fn length(&self) -> u64 {
        self.hasher.count()
    }

    /// Returns the hash of the bytes that have been read, in hexadecimal.
    pub(super) fn hash(&self) -> String {
        self.hasher.finalize().to_string()
    }

    /// Returns the hexadecimal hash of the input's first `prefix_length` bytes, or `None` if the
    /// input was shorter.
    pub(super) fn prefix_hash(&self) -> Option<String> {
        self.prefix_hash.map(|hash| hash.to_string())
    }

    /// Returns the offset that the caller asked to have noted, with the bytes just before it that
    /// identify the text there. The offset is the input's end if the input was shorter.
    pub(super) fn position(&self) -> FilePosition {
        FilePosition::after(&self.position_tail, self.position_offset.min(self.length()))
    }
}

impl<R: Read> Read for HashingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let offset = self.length();
        let tail = self
            .position_offset
            .saturating_sub(FilePosition::TAIL_BYTES)..self.position_offset;
        // A read stops at each boundary, so that it lies wholly inside or outside each range.
        let boundaries = [self.prefix_length, tail.start, tail.end].into_iter();
        let next_boundary = boundaries.filter(|&boundary| boundary > offset).min();
        let limit = next_boundary.map_or(u64::MAX, |boundary| boundary - offset);
        let count = (&mut self.inner).take(limit).read(buffer)?;

        self.hasher.update(&buffer[..count]);
        if tail.contains(&offset) {
            self.position_tail.extend(&buffer[..count]);
        }
        if self.length() == self.prefix_length {
            self.prefix_hash = Some(self.hasher.finalize());
        }
        Ok(count)
    }
}
