//! What both of Smoor's programs do for their own process.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IsTerminal};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::OnceLock;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::OptionalWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

const LOG_BYTES: u64 = 1 << 20;

/// Only the process that has the data folder writes to it.
static LOG: OnceLock<File> = OnceLock::new();

/// Logs to stderr, at the level that `SMOOR_LOG` names. No prompt and no variable is ever logged.
pub fn init_logging() {
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into()).with_env_var("SMOOR_LOG");
    let stderr = fmt::layer().with_ansi(io::stderr().is_terminal()).with_writer(io::stderr);
    let file = fmt::layer().with_ansi(false).with_writer(|| OptionalWriter::from(LOG.get()));
    let own = EnvFilter::new("warn,smoor=info");
    tracing_subscriber::registry().with(stderr.with_filter(filter.from_env_lossy())).with(file.with_filter(own)).init();
}

/// A long one is begun anew, and the one before it is kept.
pub(crate) fn log_to(path: &Path) -> io::Result<()> {
    if path.metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
        fs::rename(path, path.with_extension("log.old"))?;
    }
    LOG.set(OpenOptions::new().create(true).append(true).mode(0o600).open(path)?).ok();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "the engine starts");
    Ok(())
}

/// The signals that ask a program to end: SIGTERM, Ctrl-C and a closed terminal.
pub struct Termination([Signal; 3]);

impl Termination {
    /// From here on they no longer kill the process.
    pub fn catch() -> Self {
        let kinds = [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()];
        Self(kinds.map(|kind| signal(kind).expect("these signals can be caught")))
    }

    pub async fn requested(&mut self) {
        let [terminate, interrupt, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}
