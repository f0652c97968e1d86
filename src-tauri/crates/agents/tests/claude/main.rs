//! Tests of Claude Code's transcripts and protocol, through the crate's public traits.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod proof;
mod protocol;
mod repair;
mod scheduled_prompts;
mod summary;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use smoor_agents::{Agent, Claude, TranscriptPart, TranscriptVerdict};
use smoor_testkit::Transcript;

/// The home of [`claude`]. It does not exist: the tests pass in the bytes of each transcript.
const HOME: &str = "/home/u/.claude";

/// Creates a Claude Code agent for tests that never run it. Its executable only has to exist.
fn claude() -> Claude {
    Claude::new(HOME.into(), Some("/bin/sh".into()))
}

/// Builds a transcript with one turn for each user message. The reply to each message is the
/// message in capitals.
fn turns(prompts: &[&str]) -> Transcript {
    Transcript::of("/shop", prompts)
}

fn prove(transcript: impl AsRef<[u8]>) -> TranscriptVerdict {
    let part = TranscriptPart {
        name: "s.jsonl",
        input: &mut transcript.as_ref(),
    };
    claude().verifier().verify(&mut [part]).unwrap()
}
