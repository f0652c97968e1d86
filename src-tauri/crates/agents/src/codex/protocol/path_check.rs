//! Makes sure that Codex opens the same rollout file that the proof verified.
//!
//! Codex finds a thread by the full path in its database. After a home is copied or moved, that
//! path still leads to the old location.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smoor_core::agent::{AgentCommand, AgentEvent};
use smoor_core::catalog::Catalog;
use smoor_core::{Refusal, SessionId};

use super::rpc::{self, Incoming, RpcClient};
use crate::codex::layout;
use crate::common::json::str_or_empty;
use crate::{Codec, CodecOutput};

/// The rollout file that passed the proof, and that a resume must therefore open.
pub(crate) struct VerifiedRollout {
    path: PathBuf,
    /// The folder into which Codex will unarchive the rollout, or `None` if it is not archived.
    unarchive_folder: Option<PathBuf>,
    /// The folder of Codex's databases. The refusal names it if Codex would open another file than
    /// the verified rollout.
    database_folder: PathBuf,
}

impl VerifiedRollout {
    pub(crate) fn new(
        path: PathBuf,
        unarchive_folder: Option<PathBuf>,
        database_folder: PathBuf,
    ) -> Self {
        Self {
            path,
            unarchive_folder,
            database_folder,
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_archived(&self) -> bool {
        self.unarchive_folder.is_some()
    }

    /// Fails unless Codex's `reply` says that the session's file is the rollout that Smoor
    /// verified.
    pub(super) fn check_path(&self, reply: &Value) -> Result<(), Refusal> {
        let recorded = Path::new(str_or_empty(&reply["thread"]["path"]));
        if real_path(recorded) == real_path(&self.path) {
            Ok(())
        } else {
            Err(self.mismatch(recorded))
        }
    }

    /// Updates the verified rollout's path from Codex's `reply` to `thread/unarchive`. Fails if the
    /// rollout got another name or left the agent home.
    pub(super) fn follow_unarchive(&mut self, reply: &Value) -> Result<(), Refusal> {
        let moved = Path::new(str_or_empty(&reply["thread"]["path"]));
        let folder = self
            .unarchive_folder
            .take()
            .and_then(|folder| folder.canonicalize().ok());
        let is_in_home = folder.is_some_and(|folder| real_path(moved).starts_with(folder));
        if !is_in_home || layout::stable_name(moved) != layout::stable_name(&self.path) {
            return Err(self.mismatch(moved));
        }
        self.path = moved.to_owned();
        Ok(())
    }

    /// Builds the refusal for a thread whose file, according to Codex, is not the file that Smoor
    /// verified. `recorded` is the path that Codex reported, if any.
    fn mismatch(&self, recorded: &Path) -> Refusal {
        let (rollout, database_folder) = (self.path.display(), self.database_folder.display());
        if recorded.as_os_str().is_empty() {
            return Refusal::AgentRefused {
                cause: format!("Codex did not confirm that it would open {rollout}"),
            };
        }
        Refusal::Unsupported(format!(
            "Codex's database lists this session at {}, but the transcript that Smoor verified is \
             {rollout}. This happens when Codex's home folder or a transcript is copied or moved. \
             Either replace the first path with a link to the second, or close Codex and move the \
             state_*.sqlite* files out of {database_folder} so that Codex rebuilds its index. \
             Then try again.",
            recorded.display()
        ))
    }
}

/// Resolves the links in a rollout's path. Codex refers to a compressed rollout by its uncompressed
/// name, so the file itself need not exist.
fn real_path(rollout: &Path) -> PathBuf {
    let rollout = rollout
        .canonicalize()
        .unwrap_or_else(|_| rollout.to_owned());
    let folder = rollout
        .parent()
        .and_then(|folder| folder.canonicalize().ok());
    folder
        .zip(layout::stable_name(&rollout))
        .map_or(rollout, |(folder, name)| folder.join(name))
}

/// The codec of a short-lived Codex process that checks that a session's id stands for the rollout
/// that Smoor verified. It unarchives the session if necessary, without opening it.
///
/// Success is reported as an empty list of models and commands, because that is the event that ends
/// a short-lived process.
pub(crate) struct PathCheck {
    thread: SessionId,
    rollout: VerifiedRollout,
    rpc: RpcClient<PathCheckStep>,
}

enum PathCheckStep {
    Initialize,
    Locate,
    Unarchive,
}

impl PathCheck {
    pub(crate) fn new(thread: SessionId, rollout: VerifiedRollout) -> Self {
        Self {
            thread,
            rollout,
            rpc: RpcClient::new(),
        }
    }

    /// Checks the reply to `step`, and then sends the next request or reports success.
    fn advance(
        &mut self,
        step: PathCheckStep,
        reply: &Value,
        out: &mut CodecOutput,
    ) -> Result<(), Refusal> {
        let thread = json!({"threadId": self.thread});
        match step {
            PathCheckStep::Initialize => {
                self.rpc
                    .request(PathCheckStep::Locate, "thread/read", thread, out);
                return Ok(());
            }
            PathCheckStep::Locate => self.rollout.check_path(reply)?,
            PathCheckStep::Unarchive => self.rollout.follow_unarchive(reply)?,
        }
        if self.rollout.is_archived() {
            self.rpc
                .request(PathCheckStep::Unarchive, "thread/unarchive", thread, out);
        } else {
            out.events.push(AgentEvent::Catalog(Catalog::default()));
        }
        Ok(())
    }
}

impl Codec for PathCheck {
    fn open(&mut self, _: u32, out: &mut CodecOutput) {
        self.rpc.request(
            PathCheckStep::Initialize,
            "initialize",
            rpc::initialize_params(),
            out,
        );
    }

    fn encode(&mut self, _: AgentCommand, _: &mut CodecOutput) {}

    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        let Some(Incoming::Reply { purpose, result }) = self.rpc.read(line, out) else {
            return;
        };
        let reply = result.map_err(|cause| Refusal::AgentRefused { cause });
        if let Err(refusal) = reply.and_then(|reply| self.advance(purpose, &reply, out)) {
            out.events.push(AgentEvent::Unusable(refusal));
        }
    }
}
