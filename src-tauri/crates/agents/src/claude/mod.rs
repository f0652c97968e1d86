//! Claude Code, as observed in version 2.1.358 and in transcripts back to 1.0.51.

mod background;
mod checkup;
mod launch;
mod modes;
mod payer;
mod pid_domain;
mod presence;
mod proof;
mod protocol;
mod tools;
mod transcript;

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use smoor_core::agent::{AgentInfo, Launch, Opening};
use smoor_core::catalog::{Catalog, Payer};
use smoor_core::checkup::{Check, CheckLevel};
use smoor_core::conversation::{ContextUse, Entry};
use smoor_core::session::Holder;
use smoor_core::warm::Caching;
use smoor_core::{Damage, Refusal, ResumeLoss, SessionId};
use uuid::Uuid;
use walkdir::{DirEntry, WalkDir};

use self::background::Jobs;
use self::launch::Program;
use self::protocol::{Protocol, Setup};
pub(crate) use self::transcript::folder_name as project_folder_name;
use crate::common::program;
use crate::{
    Agent, AgentLauncher, Codec, EntryFilter, FileSummary, HomeLayout, PresenceDetector,
    RepairRequest, Repairer, ScheduledWork, TranscriptPart, TranscriptReader, TranscriptVerdict,
    Verifier, Viewer,
};

pub(crate) const ID: &str = "claude";
pub(crate) const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
pub(crate) const USUAL_HOME: &str = ".claude";
const NAME: &str = "Claude Code";
/// Beside a session's subagents. Its compactions' usage is nowhere else.
const MODEL_CALLS: &str = "calls.jsonl.record";

#[derive(Debug)]
pub struct Claude {
    home: PathBuf,
    projects: PathBuf,
    jobs: Jobs,
    program: Option<PathBuf>,
    pay_with: Option<Payer>,
}

impl Claude {
    pub fn new(home: PathBuf, program: Option<PathBuf>) -> Self {
        Self {
            projects: home.join("projects"),
            jobs: Jobs::in_home(&home),
            home,
            program,
            pay_with: None,
        }
    }

    /// Sets which is to pay when there is both an API key and a subscription. With `None`, such a start is refused.
    pub fn paying_with(self, pay_with: Option<Payer>) -> Self {
        Self { pay_with, ..self }
    }

    /// A key is hidden only if a subscription can pay in its place.
    fn program_to_launch(&self) -> Result<Program<'_>, Refusal> {
        let path = self.program()?;
        let unknown = |error| Refusal::AgentRefused {
            cause: format!("it did not say how it is signed in ({error})"),
        };
        let hides_key = self.pay_with == Some(Payer::Subscription)
            && payer::has_subscription(launch::in_home(&path, &self.home)).map_err(unknown)?;
        Ok(Program {
            path,
            home: &self.home,
            hides_key,
        })
    }

    fn setup(&self) -> Setup {
        Setup {
            home: self.home.clone(),
            pay_with: self.pay_with,
            ..Setup::default()
        }
    }

    /// Starts a process that opens no conversation, and ends it once it has said what it offers.
    fn try_start(&self, setup: Setup) -> Result<Catalog, Refusal> {
        program::catalog(
            launch::for_a_catalog(&self.program_to_launch()?),
            Protocol::new(setup),
        )
    }

    /// The session of which this file is the main transcript.
    fn main_session(&self, path: &Path) -> Option<SessionId> {
        self.session_of(path)
            .filter(|_| path.ancestors().nth(2) == Some(&self.projects))
    }
}

impl Agent for Claude {
    fn info(&self) -> AgentInfo {
        AgentInfo {
            id: ID.into(),
            name: NAME.to_owned(),
            can_host: true,
            steers: false,
            model_prefix: Some("claude-".to_owned()),
            caching: Caching {
                minutes: 5,
                offers_an_hour: true,
                is_implicit: false,
                pings_in_turn: true,
            },
            permission_modes: modes::all(),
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

impl HomeLayout for Claude {
    fn home_markers(&self) -> &'static [&'static str] {
        &[".credentials.json", ".claude.json", "history.jsonl"]
    }

    fn history_roots(&self) -> Vec<PathBuf> {
        vec![self.projects.clone()]
    }

    fn is_history_file(&self, path: &Path) -> bool {
        path.extension()
            .is_some_and(|extension| extension == "jsonl")
            || path.ends_with(MODEL_CALLS)
    }

    /// In a project's folder, a session has `<id>.jsonl` and `<id>/`.
    fn session_of(&self, path: &Path) -> Option<SessionId> {
        let name = path
            .strip_prefix(&self.projects)
            .ok()?
            .iter()
            .nth(1)?
            .to_str()?;
        let id = name.strip_suffix(".jsonl").unwrap_or(name);
        Uuid::try_parse(id).is_ok().then(|| id.into())
    }

    fn stable_name(&self, path: &Path) -> Option<String> {
        let in_project: PathBuf = path
            .strip_prefix(&self.projects)
            .ok()?
            .iter()
            .skip(1)
            .collect();
        in_project.into_os_string().into_string().ok()
    }

    fn is_transcript(&self, path: &Path) -> bool {
        self.main_session(path).is_some() && self.is_history_file(path)
    }

    /// Claude Code looks in every project's folder, whichever one it is started in.
    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>> {
        let folders = match fs::read_dir(&self.projects) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            folders => folders?,
        };
        let mut found = Vec::new();
        for folder in folders {
            let path = folder?.path().join(format!("{id}.jsonl"));
            if self.main_session(&path).is_some() && path.is_file() {
                found.push(path);
            }
        }
        found.sort();
        Ok(found)
    }

    /// A link could lead anywhere, so none is followed.
    fn companions(&self, transcript: &Path) -> Vec<PathBuf> {
        let entries = WalkDir::new(transcript.with_extension(""))
            .min_depth(1)
            .into_iter()
            .flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(DirEntry::into_path)
            .collect()
    }

    /// By its own id, or by that of the call which started it. Old versions put it beside the transcript.
    fn subagent_file(&self, transcript: &Path, name: &str) -> io::Result<Option<PathBuf>> {
        let (own, companions) = (format!("agent-{name}.jsonl"), self.companions(transcript));
        let of_call = |path: &PathBuf| {
            let stem = path.to_str()?.strip_suffix(".meta.json")?;
            let meta: serde_json::Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
            (meta["toolUseId"] == name).then(|| PathBuf::from(format!("{stem}.jsonl")))
        };
        let beside = Some(transcript.with_file_name(&own))
            .filter(|path| path.parent() == transcript.parent());
        let named = companions
            .iter()
            .filter(|path| path.ends_with(&own))
            .cloned();
        Ok(named
            .chain(companions.iter().filter_map(of_call))
            .chain(beside)
            .find(|path| path.is_file()))
    }

    fn deletes_old_transcripts(&self) -> bool {
        true
    }
}

impl TranscriptReader for Claude {
    fn summarize(
        &self,
        path: &Path,
        input: &mut dyn Read,
        memo: Option<&str>,
    ) -> io::Result<FileSummary> {
        transcript::digest(path, self.main_session(path), input, memo)
    }

    fn read_entries(
        &self,
        input: &mut dyn Read,
        wanted: EntryFilter,
        each: &mut dyn FnMut(Entry),
    ) -> io::Result<u64> {
        transcript::read_entries(input, wanted, each)
    }

    fn viewer(&self, is_subagent: bool) -> Box<dyn Viewer> {
        Box::new(transcript::TranscriptViewer::new(is_subagent))
    }

    fn context_use(&self, line: &[u8]) -> Option<ContextUse> {
        transcript::context_in(line)
    }
}

impl Verifier for Claude {
    fn verify(&self, parts: &mut [TranscriptPart]) -> io::Result<TranscriptVerdict> {
        parts
            .last_mut()
            .map_or(Ok(TranscriptVerdict::Empty), |transcript| {
                proof::prove(transcript.input)
            })
    }

    fn pending_work_on_resume(
        &self,
        _: &SessionId,
        needs: &ScheduledWork,
        folder: &Path,
        now: Timestamp,
    ) -> Result<Vec<String>, Refusal> {
        Ok(proof::foresee(&needs.prompts, folder, now))
    }

    fn repairer(&self) -> Option<&dyn Repairer> {
        Some(self)
    }
}

impl PresenceDetector for Claude {
    fn folder(&self) -> PathBuf {
        self.home.join("sessions")
    }

    fn holders(&self) -> io::Result<Vec<Holder>> {
        presence::holders(&self.folder(), &self.jobs)
    }

    fn was_killed(&self, holder: &Holder) -> bool {
        presence::was_left_behind(&self.folder(), holder)
    }

    fn is_continued_elsewhere(&self, id: &SessionId) -> bool {
        let transcripts = |id: &SessionId| self.transcripts(id).unwrap_or_default();
        let mut successors = transcripts(id)
            .into_iter()
            .filter_map(|path| background::continued_in(&path));
        successors.any(|successor| !transcripts(&successor).is_empty())
    }
}

impl AgentLauncher for Claude {
    fn program(&self) -> Result<PathBuf, Refusal> {
        program::locate(
            &self.info(),
            ID,
            self.program.as_deref(),
            "npm install -g @anthropic-ai/claude-code",
        )
    }

    fn check_up(&self) -> Vec<Check> {
        let mut checks = program::check_up(
            self,
            |program| launch::in_home(program, &self.home),
            checkup::sign_in,
        );
        if self.home.is_dir()
            && self.program().is_ok()
            && checks
                .iter()
                .all(|check| check.level != CheckLevel::Problem)
        {
            checks.extend(checkup::start(self.try_start(self.setup()).err()));
        }
        checks.extend(
            self.projects
                .is_dir()
                .then(|| checkup::retention(&self.home)),
        );
        checks
    }

    fn catalog(&self) -> Result<Catalog, Refusal> {
        // Listing the models runs no tool and costs nothing, so it needs neither valid settings nor a payer.
        self.try_start(Setup {
            ignores_invalid_settings: true,
            pay_with: Some(Payer::ApiKey),
            ..self.setup()
        })
    }

    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
    ) -> Result<(Command, Box<dyn Codec>), Refusal> {
        let left_in_mode = match transcript.filter(|_| launch.permission_mode.is_none()) {
            Some(path) => crate::open_transcript(path)
                .and_then(|mut input| modes::left_in(&mut input))
                .map_err(|error| Refusal::AgentRefused {
                    cause: format!("{} could not be read ({error})", path.display()),
                })?,
            None => None,
        };
        let mode = launch
            .permission_mode
            .as_deref()
            .or(left_in_mode.as_deref());
        let command = launch::command(&self.program_to_launch()?, launch, mode);
        let setup = Setup {
            folder: launch.folder.clone(),
            refuses_timers: launch.opening
                == Opening::Resume {
                    may_start_work: false,
                },
            ignores_invalid_settings: launch.ignores_invalid_settings,
            trusts_folder: launch.trusts_folder,
            was_bypass_chosen: launch.permission_mode.as_deref() == Some(modes::BYPASS),
            left_in_mode,
            ..self.setup()
        };
        Ok((command, Box::new(Protocol::new(setup))))
    }

    fn prepare_terminal(
        &self,
        id: &SessionId,
        _: &Path,
        folder: &Path,
        mode: Option<&str>,
    ) -> Result<Command, Refusal> {
        Ok(launch::in_terminal(
            &self.program_to_launch()?,
            id,
            folder,
            mode,
        ))
    }

    fn attach_command(&self, job: &str) -> Result<Option<Command>, Refusal> {
        let mut command = launch::in_home(&self.program()?, &self.home);
        command.args(["attach", job]);
        Ok(Some(command))
    }
}

impl Repairer for Claude {
    /// Claude Code refuses only a file in which no message can be read.
    fn can_repair(&self, damage: &Damage) -> bool {
        damage.loss != ResumeLoss::Total
    }

    fn copy_path(&self, damaged: &Path, copy: &SessionId) -> PathBuf {
        damaged.with_file_name(format!("{copy}.jsonl"))
    }

    fn repair(&self, damaged: &mut [TranscriptPart], names: &RepairRequest) -> io::Result<Vec<u8>> {
        damaged.last_mut().map_or(Ok(Vec::new()), |transcript| {
            proof::repair(transcript.input, names)
        })
    }
}
