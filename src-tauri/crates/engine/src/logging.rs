//! Logging to stderr and to `smoor.log` in the data folder.
//!
//! `SMOOR_LOG` takes a level or `tracing` filter directives. With `SMOOR_LOG=debug`, the log has
//! every input, effect and state transition of the board. No level logs the user's text or the
//! environment.

use std::io::{self, IsTerminal};
use std::panic;
use std::path::Path;
use std::sync::OnceLock;

use logroller::{LogRoller, LogRollerBuilder, LogRollerError, Rotation, RotationSize};
use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{FilterExt, Targets};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

/// The size at which `smoor.log` is renamed to `smoor.log.1`, replacing the previous such file.
const MAX_LOG_BYTES: u64 = 5_000_000;
/// The prefix that the names of all of Smoor's crates share.
const SMOOR_TARGET: &str = "smoor";

/// The log file. Only a serving engine opens it, so it has a single writer.
static LOG_FILE: OnceLock<Mutex<LogRoller>> = OnceLock::new();

/// Sets up logging for this process. Call this once, at the start of `main`.
///
/// By default, stderr gets warnings, and the log file also gets Smoor's own `info` events.
/// `SMOOR_LOG` replaces the filter for stderr, and adds the events that it selects from Smoor's own
/// crates to the file. The details of libraries stay out of the file, where they would crowd out
/// Smoor's own events.
pub fn init_logging() {
    let requested = || {
        EnvFilter::builder()
            .with_default_directive(LevelFilter::WARN.into())
            .with_env_var("SMOOR_LOG")
            .from_env_lossy()
    };
    let always_in_file = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target(SMOOR_TARGET, LevelFilter::INFO);
    let own_events = Targets::new().with_target(SMOOR_TARGET, LevelFilter::TRACE);

    let stderr = fmt::layer()
        .with_ansi(io::stderr().is_terminal())
        .with_writer(io::stderr)
        .with_filter(requested());
    let file = fmt::layer()
        .with_ansi(false)
        .with_writer(|| LogFileWriter)
        .with_filter(always_in_file.or(own_events.and(requested())));
    tracing_subscriber::registry()
        .with(stderr)
        .with(file)
        .init();
}

/// Logs the place of each panic, for a process whose stderr leads nowhere. The panic's message is
/// left out, because it can quote the user's text.
pub(crate) fn log_panics() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(tracing::field::display);
        tracing::error!(place, "a thread panicked");
    }));
}

/// Starts writing the log to `path`. The caller must hold the data folder's lock.
pub(crate) fn open_log_file(path: &Path) -> Result<(), LogRollerError> {
    let log = rotating_file(path, MAX_LOG_BYTES)?;
    LOG_FILE.get_or_init(|| Mutex::new(log));
    Ok(())
}

fn rotating_file(path: &Path, max_bytes: u64) -> Result<LogRoller, LogRollerError> {
    let folder = path.parent().unwrap_or(path);
    let name = Path::new(path.file_name().unwrap_or_default());
    let builder = LogRollerBuilder::new(folder, name)
        .rotation(Rotation::SizeBased(RotationSize::Bytes(max_bytes)))
        .max_keep_files(1);
    // Windows has no file modes. There, the file inherits the data folder's access rules.
    #[cfg(unix)]
    let builder = builder.file_mode(0o600);
    builder.build()
}

/// Writes to the log file, and discards its input until that file has been opened.
struct LogFileWriter;

impl io::Write for LogFileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match LOG_FILE.get() {
            Some(file) => file.lock().write(bytes),
            None => Ok(bytes.len()),
        }
    }

    /// Does nothing, because the log file is not buffered.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
