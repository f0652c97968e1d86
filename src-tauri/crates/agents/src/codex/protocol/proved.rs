//! Makes sure that Codex opens the very rollout that was proved.
//!
//! Codex finds a thread by the full path in its database. In a home that was copied or moved, that
//! path still leads to the old place.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smoor_core::agent::{AgentCommand, AgentEvent};
use smoor_core::catalog::Catalog;
use smoor_core::{Refusal, SessionId};

use super::opening::greeting;
use super::wire::{Incoming, Wire};
use crate::codex::files;
use crate::common::json::str_or_empty;
use crate::{Codec, CodecOutput};

/// The rollout that was proved.
pub(crate) struct Proved {
    path: PathBuf,
    /// While the rollout is archived, the folder under which Codex will put it back.
    unarchived_in: Option<PathBuf>,
    /// The folder of Codex's databases.
    databases: PathBuf,
}

impl Proved {
    pub(crate) fn new(path: PathBuf, unarchived_in: Option<PathBuf>, databases: PathBuf) -> Self {
        Self {
            path,
            unarchived_in,
            databases,
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_archived(&self) -> bool {
        self.unarchived_in.is_some()
    }

    /// Checks the path in Codex's `reply` about a thread.
    pub(super) fn confirm(&self, reply: &Value) -> Result<(), Refusal> {
        let recorded = Path::new(str_or_empty(&reply["thread"]["path"]));
        if real_path(recorded) == real_path(&self.path) {
            Ok(())
        } else {
            Err(self.mismatch(recorded))
        }
    }

    /// Follows the rollout to the place that Codex's `reply` to `thread/unarchive` names.
    pub(super) fn follow_unarchive(&mut self, reply: &Value) -> Result<(), Refusal> {
        let moved = Path::new(str_or_empty(&reply["thread"]["path"]));
        let folder = self
            .unarchived_in
            .take()
            .and_then(|folder| folder.canonicalize().ok());
        let is_in_home = folder.is_some_and(|folder| real_path(moved).starts_with(folder));
        if !is_in_home || files::name_of(moved) != files::name_of(&self.path) {
            return Err(self.mismatch(moved));
        }
        self.path = moved.to_owned();
        Ok(())
    }

    fn mismatch(&self, recorded: &Path) -> Refusal {
        let (proved, databases) = (self.path.display(), self.databases.display());
        if recorded.as_os_str().is_empty() {
            return Refusal::AgentRefused {
                cause: format!("it did not say whether it would open {proved}"),
            };
        }
        Refusal::Unsupported(format!(
            "Codex's database has this thread at {}, but the conversation that was proved is in {proved}. This \
             happens when Codex's home or a rollout is copied or moved. Either replace the first path with a link \
             to the second, or close Codex and move the state_*.sqlite* files out of {databases}, so that Codex \
             indexes its rollouts anew. Then try again.",
            recorded.display()
        ))
    }
}

/// A rollout's path without links. Codex names a compressed rollout by its plain name, which need not exist.
fn real_path(rollout: &Path) -> PathBuf {
    let rollout = rollout
        .canonicalize()
        .unwrap_or_else(|_| rollout.to_owned());
    let folder = rollout
        .parent()
        .and_then(|folder| folder.canonicalize().ok());
    folder
        .zip(files::name_of(&rollout))
        .map_or(rollout, |(folder, name)| folder.join(name))
}

/// Speaks with a Codex that only confirms a thread's path and unarchives the thread, and loads nothing.
/// It reports success as an empty catalog, which ends a short-lived process.
pub(crate) struct PathCheck {
    thread: SessionId,
    proved: Proved,
    wire: Wire<Step>,
}

enum Step {
    Greet,
    Locate,
    Unarchive,
}

impl PathCheck {
    pub(crate) fn new(thread: SessionId, proved: Proved) -> Self {
        Self {
            thread,
            proved,
            wire: Wire::new(),
        }
    }

    fn advance(&mut self, step: Step, reply: &Value, out: &mut CodecOutput) -> Result<(), Refusal> {
        let thread = json!({"threadId": self.thread});
        match step {
            Step::Greet => {
                self.wire.ask(Step::Locate, "thread/read", thread, out);
                return Ok(());
            }
            Step::Locate => self.proved.confirm(reply)?,
            Step::Unarchive => self.proved.follow_unarchive(reply)?,
        }
        if self.proved.is_archived() {
            self.wire
                .ask(Step::Unarchive, "thread/unarchive", thread, out);
        } else {
            out.events.push(AgentEvent::Catalog(Catalog::default()));
        }
        Ok(())
    }
}

impl Codec for PathCheck {
    fn open(&mut self, _: u32, out: &mut CodecOutput) {
        self.wire.ask(Step::Greet, "initialize", greeting(), out);
    }

    fn encode(&mut self, _: AgentCommand, _: &mut CodecOutput) {}

    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        let Some(Incoming::Reply { purpose, outcome }) = self.wire.read(line, out) else {
            return;
        };
        let reply = outcome.map_err(|cause| Refusal::AgentRefused { cause });
        if let Err(refusal) = reply.and_then(|reply| self.advance(purpose, &reply, out)) {
            out.events.push(AgentEvent::Unusable(refusal));
        }
    }
}
