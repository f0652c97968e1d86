//! `smoorctl log --follow`: prints a conversation, and then each entry that is added to it.
//!
//! The command reads the engine's `follow` stream, which works for a session in any state. Like
//! `tail -f`, it waits while a session is parked or closed, and continues when the session does.

mod seen;

use std::convert::Infallible;
use std::{io, process};

use smoor_api::{
    ApiError, Client, ConversationUpdate, ErrorCode, FailureCode, FollowRequest, LogRequest,
    Session, ShowRequest, StatusRequest, Subscription,
};
use smoor_core::conversation::Entry;
use smoor_core::session::State;
use smoor_core::{RefusalCode, SessionId};
use smoor_system::current_process::TerminationSignals;

use self::seen::SeenEntries;
use crate::output::{CommandStatus, Output, print_note};
use crate::text;

/// Follows the session whose id begins with `prefix`, until the user interrupts the command,
/// a write finds stdout closed, or the engine exits. All three count as success.
pub(super) async fn run(prefix: String, client: Client, output: Output) -> CommandStatus {
    let output = match output {
        Output::Text => Output::Text,
        Output::Json | Output::JsonLines => Output::JsonLines,
    };
    exit_on_termination();
    let session = match client.call(ShowRequest { id: prefix }).await {
        Ok(session) => session,
        Err(error) => return output.print_error(&error),
    };
    let mut follower = Follower {
        client,
        output,
        id: session.id.clone(),
        seen: SeenEntries::default(),
        last_problem: None,
    };
    let Err(error) = follower.follow(&session).await;
    match error {
        FollowError::Write(error) => CommandStatus::after_write_error(&error),
        FollowError::Api(error) if follower.is_engine_running().await => output.print_error(&error),
        FollowError::Api(_) => {
            print_note("Smoor has exited.");
            CommandStatus::Success
        }
    }
}

/// Makes Ctrl+C and SIGTERM end the process with status 0. The signals are awaited on a separate
/// task, so that they also work while a write to a full pipe is blocked.
fn exit_on_termination() {
    let mut termination = TerminationSignals::catch();
    tokio::spawn(async move {
        termination.requested().await;
        process::exit(0);
    });
}

/// The reason why following has stopped.
enum FollowError {
    Api(ApiError),
    Write(io::Error),
}

impl From<ApiError> for FollowError {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

/// Prints each entry of a conversation exactly once, across snapshots and reconnections.
struct Follower {
    client: Client,
    output: Output,
    /// The session being followed. It changes when the conversation continues under a new id, as it
    /// does after `/clear`.
    id: SessionId,
    seen: SeenEntries,
    /// Why the transcript could not be read last time, so that a problem is reported only once.
    last_problem: Option<String>,
}

impl Follower {
    async fn follow(&mut self, session: &Session) -> Result<Infallible, FollowError> {
        if let Some(note) = waiting_note(session.state) {
            // No process is about to write this transcript. If it cannot be read, the command
            // fails as `log` does, instead of waiting forever.
            if !session.is_new {
                self.print_full_log().await?;
            }
            print_note(note);
        }
        loop {
            let id = self.id.to_string();
            let updates = self.client.subscribe(FollowRequest { id }).await?;
            self.print_stream(updates).await?;
        }
    }

    /// Prints the conversation's updates from one subscription to the engine. Returns `Ok` if a new
    /// subscription should be opened.
    async fn print_stream(
        &mut self,
        mut updates: Subscription<ConversationUpdate>,
    ) -> Result<(), FollowError> {
        let mut update = updates.next().await?;
        loop {
            match update {
                ConversationUpdate::Snapshot {
                    entries,
                    earlier,
                    problem,
                    ..
                } => {
                    self.report_problem(problem);
                    self.print_snapshot(entries, earlier).await?;
                }
                ConversationUpdate::Entry { entry, .. } => {
                    if self.seen.insert_from_agent(&entry) {
                        self.print(&entry)?;
                    }
                }
                ConversationUpdate::Moved { id } => {
                    print_note(&format!("The conversation continues as session {id}."));
                    self.id = id;
                    self.seen = SeenEntries::default();
                    return Ok(());
                }
                // A reply is printed when it is complete, so its partial text is skipped.
                ConversationUpdate::Text { .. } | ConversationUpdate::Unknown => {}
            }
            update = match updates.next().await {
                Ok(update) => update,
                // The engine disconnects a client that stops reading, as happens behind a pager.
                // If the engine has exited instead, opening the next stream fails.
                Err(error) if error.code == ErrorCode::Failed(FailureCode::Disconnected) => {
                    return Ok(());
                }
                Err(error) => return Err(error.into()),
            };
        }
    }

    /// Prints the entries that are not yet printed from a snapshot of the conversation's end.
    /// `earlier` is the number of older entries that the snapshot leaves out.
    async fn print_snapshot(
        &mut self,
        entries: Vec<Entry>,
        earlier: usize,
    ) -> Result<(), FollowError> {
        let has_gap = earlier > 0
            && entries
                .first()
                .is_some_and(|first| !self.seen.contains(first));
        if has_gap {
            self.print_full_log().await?;
        }
        self.print_unseen(&entries)
    }

    async fn print_full_log(&mut self) -> Result<(), FollowError> {
        let id = self.id.to_string();
        let entries = self.client.call(LogRequest { id }).await?;
        self.print_unseen(&entries)
    }

    fn print_unseen(&mut self, entries: &[Entry]) -> Result<(), FollowError> {
        for entry in entries {
            if self.seen.insert_from_snapshot(entry) {
                self.print(entry)?;
            }
        }
        Ok(())
    }

    fn print(&self, entry: &Entry) -> Result<(), FollowError> {
        // As in `log`, a blank line separates the entries.
        let render = || text::conversation::entry(entry) + "\n";
        self.output.write(entry, render).map_err(FollowError::Write)
    }

    fn report_problem(&mut self, problem: Option<String>) {
        if let Some(message) = &problem
            && problem != self.last_problem
        {
            print_note(&format!("Warning: {message}"));
        }
        self.last_problem = problem;
    }

    /// Returns false if the engine has exited or is about to.
    async fn is_engine_running(&self) -> bool {
        let Err(error) = self.client.call(StatusRequest {}).await else {
            return true;
        };
        !matches!(
            error.code,
            ErrorCode::Refused(RefusalCode::NotRunning | RefusalCode::Quitting)
                | ErrorCode::Failed(FailureCode::Disconnected)
        )
    }
}

/// Returns a note that explains why nothing is being added to a session in this state.
fn waiting_note(state: State) -> Option<&'static str> {
    match state {
        State::Parked => {
            Some("This session is parked. Waiting for it to wake; press Ctrl+C to stop.")
        }
        State::Closed => {
            Some("This session is closed. Waiting for it to be restored; press Ctrl+C to stop.")
        }
        _ => None,
    }
}
