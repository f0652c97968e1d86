//! One hosted process, from its spawn until nothing of it is left.

pub(crate) mod family;
mod pipes;
mod supervision;

use std::process::Stdio;
use std::time::Duration;
use std::{io, mem};

use smoor_agents::{Codec, CodecOutput};
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, ExitStatus, Launch};
use smoor_core::board::{Generation, Input, ProofPurpose, ProofRequest};
use smoor_core::catalog::Catalog;
use smoor_core::conversation::headline;
use smoor_core::{Refusal, SessionId};
use smoor_history::History;
use smoor_store::Store;
use smoor_system::tasks::catch_panic;
use smoor_system::{current_process, processes};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};

use uuid::Uuid;

pub(crate) use self::supervision::stop_orphans;

use self::pipes::{LAST_WORDS, Pipes, Trouble};
use self::supervision::Supervisor;
use crate::actor::Inbox;

/// A wrapper or a debugger can print a few lines of its own. So many in a row are no protocol.
const STRAY_LINES: usize = 100;
const PROGRESS_EVERY: Duration = Duration::from_secs(1);
/// While nothing happens. The system has to walk all of a process's pages for it.
const MEASURE_EVERY: Duration = Duration::from_mins(5);

/// Dropping this stops the process. Either way the actor gets exactly one `Exited`.
pub(crate) struct Host {
    commands: mpsc::UnboundedSender<AgentCommand>,
}

struct Task {
    generation: Generation,
    launch: Launch,
    history: History,
    store: Store,
    inbox: Inbox,
    supervisor: Supervisor,
    ready: bool,
    /// What identifies the running turn's latest reply in the transcript.
    reply_marker: Vec<String>,
    /// The markers of finished turns that have yet to be stored.
    unstored_markers: Vec<Vec<String>>,
    stray_lines: usize,
    progress_at: Option<Instant>,
    /// `None` once its memory is likely to have changed.
    measured_at: Option<Instant>,
}

impl Host {
    pub(crate) fn spawn(
        generation: Generation,
        launch: Launch,
        history: History,
        store: Store,
        inbox: Inbox,
    ) -> Self {
        let (commands, receiver) = mpsc::unbounded_channel();
        let supervisor = Supervisor::new(store.clone(), &launch.id);
        let task = Task {
            generation,
            launch,
            history,
            store,
            inbox,
            supervisor,
            ready: false,
            reply_marker: Vec::new(),
            unstored_markers: Vec::new(),
            stray_lines: 0,
            progress_at: None,
            measured_at: None,
        };
        tokio::spawn(task.run(receiver));
        Self { commands }
    }

    pub(crate) fn tell(&self, command: AgentCommand) {
        self.commands.send(command).ok();
    }
}

impl Task {
    async fn run(mut self, commands: mpsc::UnboundedReceiver<AgentCommand>) {
        let hosting = async {
            let (child, codec) = self.start().await?;
            Ok(self.host(child, codec, commands).await)
        };
        let outcome = catch_panic(hosting)
            .await
            .unwrap_or_else(|| Err(refused("Smoor's codec has a bug".to_owned())));
        let exit = match outcome {
            Ok(exit) => exit,
            Err(refusal) => {
                self.report(AgentEvent::Unusable(refusal));
                self.supervisor.end().await;
                Exit {
                    status: ExitStatus::Unknown,
                    stderr: String::new(),
                }
            }
        };
        self.supervisor.retire().await;
        self.store_markers().await;
        if self.ready {
            catch_panic(self.remember_transcript()).await;
        }
        self.inbox.input(Input::ProcessExited {
            generation: self.generation,
            exit,
        });
    }

    async fn start(&mut self) -> Result<(Child, Box<dyn Codec>), Refusal> {
        if self.launch.needs_new_id {
            self.launch.id = Uuid::new_v4().to_string().into();
            self.supervisor.moved_to(&self.launch.id);
            self.report(AgentEvent::IdAssigned(self.launch.id.clone()));
        }
        let is_trusted = self.store.is_trusted(&self.launch.folder).await;
        self.launch.trusts_folder = is_trusted.map_err(|error| Refusal::NotRecorded {
            cause: error.to_string(),
        })?;
        let (mut command, codec) =
            crate::launch::host_command(&self.history, self.launch.clone()).await?;
        current_process::use_new_process_group(&mut command);
        let mut command = Command::from(command);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Ok((self.supervisor.spawn(command).await?, codec))
    }

    async fn host(
        &mut self,
        mut child: Child,
        mut codec: Box<dyn Codec>,
        mut commands: mpsc::UnboundedReceiver<AgentCommand>,
    ) -> Exit {
        let mut pipes = Pipes::take(&mut child);
        let mut out = CodecOutput::default();
        codec.open(child.id().unwrap_or_default(), &mut out);
        loop {
            self.deliver(&mut out, &pipes).await;
            tokio::select! {
                line = pipes.line() => match line {
                    Ok(line) => self.decode(&line, &mut *codec, &mut out),
                    Err(Trouble::Output(cause)) => out.events.push(AgentEvent::Unusable(refused(cause))),
                    // An agent that has just ended cannot be written to either, and its exit says more.
                    Err(Trouble::Input) if timeout(LAST_WORDS, child.wait()).await.is_ok() => {}
                    Err(Trouble::Input) => out.events.push(AgentEvent::Unusable(refused("it has closed its input".to_owned()))),
                },
                command = commands.recv() => match command {
                    Some(command) => codec.encode(command, &mut out),
                    None => break,
                },
                () = self.supervisor.census_due() => self.supervisor.take_census().await,
                _ = child.wait() => {
                    let last_words = async {
                        while let Some(line) = pipes.line_or_end().await {
                            codec.decode(&line, &mut out);
                        }
                    };
                    timeout(LAST_WORDS, last_words).await.ok();
                    self.deliver(&mut out, &pipes).await;
                    break;
                }
            }
        }
        pipes.discarding_output(self.supervisor.end()).await;
        Exit {
            status: exit_status(child.wait().await),
            stderr: pipes.stderr().await,
        }
    }

    fn decode(&mut self, line: &[u8], codec: &mut dyn Codec, out: &mut CodecOutput) {
        let is_stray = !(line.trim_ascii().starts_with(b"{") && line.trim_ascii().ends_with(b"}"));
        self.stray_lines = if is_stray { self.stray_lines + 1 } else { 0 };
        if self.stray_lines == STRAY_LINES {
            let sample = headline(&String::from_utf8_lossy(&line[..line.len().min(400)]));
            out.events.push(AgentEvent::Unusable(refused(format!(
                "it prints something other than its protocol, such as \"{sample}\""
            ))));
        } else if !is_stray {
            codec.decode(line, out);
            if !out.is_control_reply {
                self.supervisor.note_activity();
            }
            // An answer to a probe shows that it lives, and not that its turn gets anywhere.
            if !out.is_control_reply
                && self
                    .progress_at
                    .is_none_or(|at| at.elapsed() > PROGRESS_EVERY)
            {
                self.progress_at = Some(Instant::now());
                self.report(AgentEvent::Progress);
            }
            out.is_control_reply = false;
        }
    }

    fn measure(&mut self) {
        if let Some(pid) = self.supervisor.pid().filter(|_| {
            self.measured_at
                .is_none_or(|at| at.elapsed() > MEASURE_EVERY)
        }) {
            self.measured_at = Some(Instant::now());
            let (inbox, generation) = (self.inbox.clone(), self.generation);
            spawn_blocking(move || {
                processes::memory(pid).map(|bytes| {
                    inbox.input(Input::AgentEvent {
                        generation,
                        event: AgentEvent::Memory(bytes),
                    })
                })
            });
        }
    }

    async fn deliver(&mut self, out: &mut CodecOutput, pipes: &Pipes) {
        out.lines.drain(..).for_each(|line| pipes.write(line));
        for mut event in out.events.drain(..) {
            match &event {
                // Nothing is sent until it is sure that this process alone has this very conversation.
                AgentEvent::Ready { pid } => match self.confirm_ready(*pid).await {
                    Ok(()) => self.ready = true,
                    Err(refusal) => event = AgentEvent::Unusable(refusal),
                },
                AgentEvent::Busy => self.measured_at = None,
                AgentEvent::Catalog(catalog) => self.remember_catalog(catalog.clone()),
                AgentEvent::ReplyMarker(marker) => self.reply_marker.clone_from(marker),
                AgentEvent::Idle { .. } => {
                    self.supervisor.take_census().await;
                    self.expect_reply().await;
                    self.measure();
                }
                AgentEvent::Probed { .. } => self.measure(),
                AgentEvent::IdAssigned(id) => self.move_to(id),
                AgentEvent::Cleared(id) => {
                    self.expect_reply().await;
                    self.remember_transcript().await;
                    self.move_to(id);
                }
                _ => {}
            }
            self.report(event);
        }
    }

    async fn confirm_ready(&mut self, pid: u32) -> Result<(), Refusal> {
        self.supervisor.agent_is_ready(pid).await?;
        self.supervisor.note_activity();
        crate::launch::confirm_opened(&self.history, &self.launch, pid).await
    }

    /// From now on no proof passes without the reply of the turn that has just ended.
    async fn expect_reply(&mut self) {
        self.unstored_markers
            .push(mem::take(&mut self.reply_marker));
        self.unstored_markers.retain(|marker| !marker.is_empty());
        self.store_markers().await;
    }

    /// A full disk can lose both a reply and its marker, so this is tried again after each turn and at the end.
    async fn store_markers(&mut self) {
        while let Some(marker) = self.unstored_markers.last() {
            if let Err(error) = self
                .history
                .prover()
                .expect_reply(&self.launch.id, marker.clone())
                .await
            {
                return tracing::warn!(%error, session = %self.launch.id, "the marker of a reply could not be stored");
            }
            self.unstored_markers.pop();
        }
    }

    fn move_to(&mut self, id: &SessionId) {
        self.launch.id = id.clone();
        self.unstored_markers.clear();
        self.supervisor.moved_to(id);
    }

    /// Beside the process's work, which does not depend on it.
    fn remember_catalog(&self, catalog: Catalog) {
        let (store, Launch { agent, folder, .. }) = (self.store.clone(), self.launch.clone());
        tokio::spawn(async move {
            if let Err(error) = store.save_catalog(&agent, &folder, &catalog).await {
                tracing::warn!(%error, "an agent's models and commands could not be stored");
            }
        });
    }

    /// Takes the fingerprint of what the process left, so that a later cut shows, and brings the vault
    /// up to date. If that is not whole, the last good fingerprint stays, and the next proof gives the reason.
    async fn remember_transcript(&mut self) {
        let (id, agent) = (self.launch.id.clone(), self.launch.agent.clone());
        let subject = ProofRequest::new(id, agent, ProofPurpose::Stop);
        if let Err(refusal) = self.history.prover().prove(subject).await {
            tracing::warn!(session = %self.launch.id, reason = ?refusal.code(), "its process left no whole transcript");
        }
    }

    fn report(&self, event: AgentEvent) {
        self.inbox.input(Input::AgentEvent {
            generation: self.generation,
            event,
        });
    }
}

fn refused(cause: String) -> Refusal {
    Refusal::AgentRefused { cause }
}

fn exit_status(status: io::Result<std::process::ExitStatus>) -> ExitStatus {
    let known = status.ok().and_then(|it| {
        it.code()
            .map(ExitStatus::Code)
            .or(current_process::fatal_signal(it).map(ExitStatus::Signal))
    });
    known.unwrap_or(ExitStatus::Unknown)
}
