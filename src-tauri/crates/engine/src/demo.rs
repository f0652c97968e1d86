//! Prepares the home folder of `smoor --demo`, and sets up its opening board.
//!
//! In a demo, the engine differs only in refusing folders outside the demo's home. The board is set
//! up with ordinary requests, and the agents are played by the stand-in in `smoor_agents::demo`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use futures_util::future::join_all;
use jiff::Timestamp;
use smoor_agents::demo::{OpeningState, opening_states, write_history};
use smoor_api::{
    AcknowledgeRequest, ApiError, Client, Paths, PingRequest, QuitRequest, RestoreRequest,
    SendRequest, WarmRequest,
};
use smoor_system::subprocess::{self, Streams};

pub use smoor_agents::demo::{STAND_IN_VARIABLE, run_stand_in_if_requested};

use crate::{Claim, claim};

/// The demo's `config.toml`. It turns notifications off, because they would be mistaken for those
/// of real sessions.
const SETTINGS: &str = "\
[pool]
max_processes = 20

[notifications]
needs_you = false
finished = false
failed = false
limits = false
";
const GIT_TIME_LIMIT: Duration = Duration::from_secs(20);

/// Whether this process runs the demo, in which the stand-in has taken the agents' place.
pub(crate) fn is_running() -> bool {
    env::var_os(STAND_IN_VARIABLE).is_some()
}

/// Writes the demo's settings, transcripts and repositories in an empty folder, which is to be both
/// the user's home and Smoor's data folder.
pub fn prepare_home(home: &Path) -> io::Result<()> {
    fs::write(home.join("config.toml"), SETTINGS)?;
    for project in write_history(home, Timestamp::now())? {
        // Without git, each project is a plain folder, and only worktrees are unavailable.
        if let Err(error) = create_repository(home, &project) {
            tracing::info!(%error, "the demo's project is not a repository");
        }
    }
    Ok(())
}

/// Brings each of the demo's sessions into the state in which the demo begins, such as live or
/// idle. This sends messages, so it does nothing unless a scripted stand-in has replaced the real
/// agents.
pub async fn set_up_board(client: Client) {
    if !is_running() {
        return;
    }
    let sessions = opening_states().map(async |(id, state)| {
        if let Err(error) = set_up_session(&client, id.to_string(), state).await {
            tracing::warn!(session = %id, %error, "could not set up a session of the demo");
        }
    });
    join_all(sessions).await;
}

/// Ends the engine of the demo in `home`, if that engine is still running, and waits until it has
/// gone.
pub async fn stop_engine(home: &Path) -> Result<(), ApiError> {
    let paths = Paths {
        user_home: home.to_owned(),
        data: home.to_owned(),
        settings: home.join("config.toml"),
    };
    if let Claim::Served(client) = claim(&paths).await? {
        // The engine may have begun to quit by itself.
        client.call(QuitRequest { when_idle: false }).await.ok();
        claim(&paths).await?;
    }
    Ok(())
}

async fn set_up_session(client: &Client, id: String, state: OpeningState) -> Result<(), ApiError> {
    let restore = RestoreRequest {
        id: id.clone(),
        parked: state == OpeningState::Parked,
        ..RestoreRequest::default()
    };
    client.call(restore).await?;
    let Some(message) = state.message() else {
        return Ok(());
    };
    let is_seen = !matches!(state, OpeningState::Sent(_));
    let send = SendRequest {
        id: id.clone(),
        text: message.to_owned(),
        as_text: false,
        images: Vec::new(),
        wait: is_seen,
    };
    client.call(send).await?;
    if is_seen {
        client.call(AcknowledgeRequest { id: id.clone() }).await?;
    }
    if matches!(state, OpeningState::KeptWarm(_)) {
        let mode = "auto".to_owned();
        client
            .call(WarmRequest {
                id: id.clone(),
                mode,
            })
            .await?;
        client.call(PingRequest { id }).await?;
    }
    Ok(())
}

/// Makes a project a git repository with one commit, without the user's git settings and hooks.
fn create_repository(home: &Path, project: &Path) -> io::Result<()> {
    let commands: [&[&str]; 3] = [
        &["init", "--initial-branch=main"],
        &["add", "."],
        &["commit", "--message=Add the project"],
    ];
    for arguments in commands {
        let mut git = Command::new("git");
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") {
                git.env_remove(name);
            }
        }
        git.envs([("HOME", home), ("XDG_CONFIG_HOME", home)])
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=Demo", "-c", "user.email=demo@example.com"])
            .args(["-c", "maintenance.auto=false"])
            .args(arguments)
            .current_dir(project);
        let output = subprocess::run(&mut git, GIT_TIME_LIMIT, Streams::Null)?;
        if !output.status.success() {
            return Err(io::Error::other(format!(
                "git ended with {}",
                output.status
            )));
        }
    }
    Ok(())
}
