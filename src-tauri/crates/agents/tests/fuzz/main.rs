//! No input makes a reader, a codec, a proof or a repair panic or hang. Each run tries the same few
//! cases, and `scripts/fuzz` goes on with new ones.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod codecs;
mod mangling;
mod proof;
mod readers;
mod recording;
#[path = "../support/mod.rs"]
mod support;

use proptest::test_runner::{Config, RngSeed};

fn usually(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
