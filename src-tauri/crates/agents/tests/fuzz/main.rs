//! Checks that no input makes a reader, a codec, a proof or a repair panic or hang. A normal test
//! run tries a fixed set of cases. `scripts/fuzz` keeps trying new cases.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod codecs;
mod mutation;
mod proof;
mod readers;
mod recording;
#[path = "../support/mod.rs"]
mod support;

use proptest::test_runner::{Config, RngSeed};

/// The configuration for trying the same cases on every run.
fn fixed_cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
