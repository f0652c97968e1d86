//! What both of Smoor's programs do for their own process.

use std::io::{self, IsTerminal};

use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

/// Logs to stderr, at the level that `SMOOR_LOG` names. No prompt and no variable is ever logged.
pub fn init_logging() {
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into()).with_env_var("SMOOR_LOG");
    let logger = tracing_subscriber::fmt().with_env_filter(filter.from_env_lossy());
    logger.with_ansi(io::stderr().is_terminal()).with_writer(io::stderr).init();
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
