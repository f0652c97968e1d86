//! The lock that ensures that only one engine writes to a data folder.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use smoor_api::{Client, ErrorCode, Failure, FailureCode, Paths, StatusRequest};
use smoor_core::RefusalCode;
use smoor_system::files;

const RETRY_INTERVAL: Duration = Duration::from_millis(50);
/// How many attempts to lock the data folder, which take three seconds in all, are made before a
/// warning explains the wait.
const ATTEMPTS_BEFORE_WARNING: u32 = 60;

/// The exclusive right to write to a data folder. The operating system releases the lock when the
/// process ends, even after a crash.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

/// The outcome of trying to lock the data folder with [`claim`]: the lock, or a client of the
/// engine that has it.
#[derive(Debug)]
pub enum Claim {
    /// This process holds the lock, and may start an engine.
    Ours(Lock),
    /// Another engine holds the lock, and this client talks to that engine.
    Served(Client),
}

/// Locks the data folder, or connects to the engine that has locked it.
///
/// This function waits while the lock's holder is a read-only command, or an engine that is
/// starting or quitting.
pub async fn claim(paths: &Paths) -> Result<Claim, Failure> {
    lock_or_connect(paths, &paths.lock()).await
}

/// Takes the turn to start a background engine, or connects to the engine that the holder of that
/// turn has started. Twenty terminals that open at once then start one process, not twenty.
pub(crate) async fn claim_start(paths: &Paths) -> Result<Claim, Failure> {
    lock_or_connect(paths, &paths.start_lock()).await
}

async fn lock_or_connect(paths: &Paths, lock_file: &Path) -> Result<Claim, Failure> {
    let unusable = |error: io::Error| Failure::DataFolder {
        path: paths.data.clone(),
        cause: error.to_string(),
    };
    let file = open_lock_file(paths, lock_file).map_err(unusable)?;
    let client = Client::new(paths.socket());
    let mut attempts = 0;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Claim::Ours(Lock { _file: file })),
            Err(TryLockError::WouldBlock) if is_serving(&client).await => {
                return Ok(Claim::Served(client));
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(RETRY_INTERVAL).await,
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
        attempts += 1;
        if attempts == ATTEMPTS_BEFORE_WARNING {
            tracing::warn!(
                "waiting for another Smoor process to release {}",
                lock_file.display()
            );
        }
    }
}

/// Returns whether an engine answers on the socket and is not quitting. An engine that answers with
/// an error of its own counts, so that the caller's request reports that error.
async fn is_serving(client: &Client) -> bool {
    match client.call(StatusRequest {}).await {
        Ok(status) => !status.is_quitting,
        Err(error) => !matches!(
            error.code,
            ErrorCode::Refused(RefusalCode::NotRunning | RefusalCode::Quitting)
                | ErrorCode::Failed(FailureCode::Disconnected | FailureCode::DataFolder)
        ),
    }
}

fn open_lock_file(paths: &Paths, lock_file: &Path) -> io::Result<File> {
    files::create_private_folder(&paths.data)?;
    // An existing folder must be private too: whoever can reach the socket in it can run commands
    // as the user.
    files::make_folder_private(&paths.data)?;
    files::private_options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(lock_file)
}
