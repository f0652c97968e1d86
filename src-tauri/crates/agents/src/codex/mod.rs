//! Codex, as observed in version 0.177.3 and in rollouts back to 0.39.0.

mod config;
mod files;
mod names;
mod pending;
mod presence;
mod proof;
mod protocol;
mod rollout;
mod trust;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use smoor_core::agent::{AgentInfo, Launch};
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use smoor_core::conversation::{ContextUse, Entry};
use smoor_core::session::Holder;
use smoor_core::warm::Caching;
use smoor_core::{Damage, Refusal, SessionId};

use self::files::Rollouts;
use self::protocol::{Enquiry, PathCheck, Protocol, Proved};
use self::trust::Trust;
use crate::common::program;
use crate::{
    Agent, AgentLauncher, BaseReference, Codec, EntryFilter, FileSummary, HomeLayout,
    PresenceDetector, RepairRequest, Repairer, ScheduledWork, TranscriptPart, TranscriptReader,
    TranscriptVerdict, Verifier, Viewer,
};

pub(crate) const ID: &str = "codex";
pub(crate) const HOME_VARIABLE: &str = "CODEX_HOME";
pub(crate) const USUAL_HOME: &str = ".codex";
const NAME: &str = "Codex";

#[derive(Debug)]
pub struct Codex {
    home: PathBuf,
    rollouts: Rollouts,
    /// The names of threads are in this file, and in no rollout.
    names: PathBuf,
    program: Option<PathBuf>,
}

impl Codex {
    pub fn new(home: PathBuf, program: Option<PathBuf>) -> Self {
        Self {
            rollouts: Rollouts::in_home(&home),
            names: home.join("session_index.jsonl"),
            home,
            program,
        }
    }

    /// Whether a hosted session acts on the request or notification of Codex's that has this method.
    pub fn handles(method: &str) -> bool {
        protocol::is_handled(method)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env(HOME_VARIABLE, &self.home);
        command
    }

    fn proved(&self, rollout: &Path) -> Result<Proved, Refusal> {
        let unarchived_in = self
            .rollouts
            .is_archived(rollout)
            .then(|| self.rollouts.active_folder().to_owned());
        Ok(Proved::new(
            rollout.to_owned(),
            unarchived_in,
            config::database_folder(&self.home)?,
        ))
    }
}

impl Agent for Codex {
    fn info(&self) -> AgentInfo {
        AgentInfo {
            id: ID.into(),
            name: NAME.to_owned(),
            can_host: true,
            steers: true,
            model_prefix: Some("gpt-".to_owned()),
            // It samples only from a turn that has ended.
            caching: Caching {
                minutes: 30,
                offers_an_hour: false,
                is_implicit: true,
                pings_in_turn: false,
            },
            permission_modes: protocol::permission_modes(),
        }
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn layout(&self) -> &dyn HomeLayout {
        self
    }

    fn reader(&self) -> &dyn TranscriptReader {
        self
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn presence(&self) -> &dyn PresenceDetector {
        self
    }

    fn launcher(&self) -> &dyn AgentLauncher {
        self
    }
}

impl HomeLayout for Codex {
    fn home_markers(&self) -> &'static [&'static str] {
        &["auth.json", "history.jsonl", "session_index.jsonl"]
    }

    fn history_roots(&self) -> Vec<PathBuf> {
        self.rollouts
            .folders()
            .iter()
            .chain([&self.names])
            .cloned()
            .collect()
    }

    fn is_history_file(&self, path: &Path) -> bool {
        files::stem(path).is_some()
    }

    fn session_of(&self, path: &Path) -> Option<SessionId> {
        files::thread_of(path).map(SessionId::from)
    }

    fn stable_name(&self, path: &Path) -> Option<String> {
        files::name_of(path)
    }

    fn is_transcript(&self, path: &Path) -> bool {
        files::thread_of(path).is_some()
    }

    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>> {
        self.rollouts
            .matching(|path| files::thread_of(path) == Some(id.as_str()))
    }

    fn subagent_file(&self, _: &Path, name: &str) -> io::Result<Option<PathBuf>> {
        Ok(self.transcripts(&name.into())?.pop())
    }

    fn find_base(&self, base: &BaseReference) -> io::Result<Option<PathBuf>> {
        self.rollouts.ending_with(&base.name_suffix)
    }

    fn deletes_old_transcripts(&self) -> bool {
        false
    }
}

impl TranscriptReader for Codex {
    fn summarize(
        &self,
        path: &Path,
        input: &mut dyn Read,
        memo: Option<&str>,
    ) -> io::Result<FileSummary> {
        if path == self.names {
            names::digest(input)
        } else {
            rollout::digest(path, input, memo)
        }
    }

    fn read_entries(
        &self,
        input: &mut dyn Read,
        wanted: EntryFilter,
        each: &mut dyn FnMut(Entry),
    ) -> io::Result<u64> {
        rollout::read_entries(input, wanted, each)
    }

    fn viewer(&self, _: bool) -> Box<dyn Viewer> {
        Box::new(rollout::RolloutViewer::default())
    }

    fn context_use(&self, line: &[u8]) -> Option<ContextUse> {
        rollout::context_in(line)
    }

    fn inherited_bytes(&self, subagent: &mut dyn Read) -> io::Result<u64> {
        rollout::inherited_by(subagent)
    }

    /// A fork or a revert holds no history, only a pointer to where that ends in another file.
    fn base_of(&self, transcript: &mut dyn Read) -> io::Result<Option<BaseReference>> {
        rollout::base_of(transcript)
    }

    /// `codex migrate-rollouts` numbers the lines of a rollout, and rewrites its events.
    fn format_version(&self, transcript: &mut dyn Read) -> io::Result<u32> {
        rollout::is_numbered(transcript).map(u32::from)
    }
}

impl Verifier for Codex {
    fn verify(&self, parts: &mut [TranscriptPart]) -> io::Result<TranscriptVerdict> {
        proof::prove(parts)
    }

    fn pending_work_on_resume(
        &self,
        id: &SessionId,
        _: &ScheduledWork,
        _: &Path,
        _: Timestamp,
    ) -> Result<Vec<String>, Refusal> {
        Ok(pending::work(&config::database_folder(&self.home)?, id))
    }

    fn repairer(&self) -> Option<&dyn Repairer> {
        Some(self)
    }
}

impl PresenceDetector for Codex {
    fn folder(&self) -> PathBuf {
        self.home.join("thread-writer-locks")
    }

    fn holders(&self) -> io::Result<Vec<Holder>> {
        presence::holders(&self.folder())
    }

    fn was_killed(&self, holder: &Holder) -> bool {
        self.folder()
            .join(format!("{}.lock", holder.session))
            .exists()
    }
}

impl AgentLauncher for Codex {
    fn program(&self) -> Result<PathBuf, Refusal> {
        program::locate(
            &self.info(),
            ID,
            self.program.as_deref(),
            "npm install -g @openai/codex",
        )
    }

    fn check_up(&self) -> Vec<Check> {
        program::check_up(self, |program| self.command(program), sign_in)
    }

    fn catalog(&self) -> Result<Catalog, Refusal> {
        let mut command = self.command(&self.program()?);
        command.arg("app-server");
        program::catalog(command, Enquiry::new())
    }

    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
    ) -> Result<(Command, Box<dyn Codec>), Refusal> {
        let mut command = self.command(&self.program()?);
        let trust = Trust::new(
            &launch.folder,
            launch.trusts_folder,
            &config::projects(&self.home)?,
        );
        command
            .arg("app-server")
            .args(trust.arguments())
            .current_dir(&launch.folder);
        let proved = transcript.map(|path| self.proved(path)).transpose()?;
        Ok((
            command,
            Box::new(Protocol::new(launch.clone(), proved, trust)?),
        ))
    }

    /// Codex's terminal UI takes only an id, so a short-lived server is first asked which file that means.
    fn prepare_terminal(
        &self,
        id: &SessionId,
        transcript: &Path,
        folder: &Path,
        mode: Option<&str>,
    ) -> Result<Command, Refusal> {
        let program = self.program()?;
        let mut server = self.command(&program);
        server.arg("app-server");
        program::catalog(server, PathCheck::new(id.clone(), self.proved(transcript)?))?;
        let mut command = self.command(&program);
        command
            .args(["resume", id.as_str(), "--cd"])
            .arg(folder)
            .current_dir(folder);
        command.args(
            mode.map(protocol::terminal_arguments)
                .transpose()?
                .unwrap_or_default(),
        );
        Ok(command)
    }
}

impl Repairer for Codex {
    /// Even a rollout that Codex refuses outright, such as one without a header, still holds its messages.
    fn can_repair(&self, _: &Damage) -> bool {
        true
    }

    fn copy_path(&self, damaged: &Path, copy: &SessionId) -> PathBuf {
        self.rollouts.place_beside(damaged, copy.as_str())
    }

    fn repair(&self, damaged: &mut [TranscriptPart], names: &RepairRequest) -> io::Result<Vec<u8>> {
        proof::repair(
            damaged,
            names,
            &config::default_provider(&self.home).map_err(io::Error::other)?,
        )
    }
}

fn sign_in(mut codex: Command) -> io::Result<Check> {
    const TOPIC: &str = "Codex's sign-in";
    Ok(match program::ask(codex.args(["login", "status"]))? {
        (true, _) => Check::fine(
            TOPIC,
            "Signed in. On a subscription, costs are API-equivalent. Use beyond its limits is paid for with \
             credits, if you have any.",
        ),
        (false, _) => Check::warning(
            TOPIC,
            "Not signed in. Run `codex login`, unless your provider has a key of its own.",
        ),
    })
}
