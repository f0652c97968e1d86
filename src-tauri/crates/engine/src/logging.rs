//! The log, on stderr and in the data folder.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::OnceLock;

use smoor_system::files::private_options;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::OptionalWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

const LOG_BYTES: u64 = 1 << 20;

/// Only the process that has the data folder writes to it.
static LOG: OnceLock<File> = OnceLock::new();

/// Logs to stderr, at the level that `SMOOR_LOG` names. No prompt and no variable is ever logged.
pub fn init_logging() {
    let filter = EnvFilter::builder()
        .with_default_directive(LevelFilter::WARN.into())
        .with_env_var("SMOOR_LOG");
    let stderr = fmt::layer()
        .with_ansi(io::stderr().is_terminal())
        .with_writer(io::stderr);
    let file = fmt::layer()
        .with_ansi(false)
        .with_writer(|| OptionalWriter::from(LOG.get()));
    let own = EnvFilter::new("warn,smoor=info");
    tracing_subscriber::registry()
        .with(stderr.with_filter(filter.from_env_lossy()))
        .with(file.with_filter(own))
        .init();
}

/// A long one is begun anew, and the one before it is kept.
pub(crate) fn log_to(path: &Path) -> io::Result<()> {
    if path.metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
        fs::rename(path, path.with_extension("log.old"))?;
    }
    LOG.set(private_options().create(true).append(true).open(path)?)
        .ok();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "the engine starts");
    Ok(())
}
