//! A made-up conversation, which each agent can write down as its own.

use std::path::PathBuf;

use jiff::Timestamp;
use smoor_core::SessionId;

#[derive(Debug)]
pub struct Sketch {
    pub id: SessionId,
    pub folder: PathBuf,
    pub branch: String,
    pub turns: Vec<SketchedTurn>,
}

/// It runs one command, and so makes two requests with this usage.
#[derive(Debug)]
pub struct SketchedTurn {
    pub at: Timestamp,
    pub prompt: String,
    pub command: String,
    pub printed: String,
    pub reply: String,
    pub context: u32,
    /// How much of that the first request found in the cache.
    pub cached: u32,
    pub output: u32,
}
