//! The background task that runs one agent process and relays its commands and events.

use std::future::pending;
use std::mem;
use std::time::Duration;

use smoor_agents::{Codec, CodecOutput};
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, ExitStatus, Launch};
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::catalog::Catalog;
use smoor_core::session::Interface;
use smoor_core::{Refusal, SessionId};
use smoor_history::not_recorded;
use smoor_system::tasks::catch_panic;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use uuid::Uuid;

use super::draft::DraftWriter;
use super::memory::MemorySampler;
use super::output::OutputMonitor;
use super::process::AgentProcess;
use super::reply_markers::ReplyMarkers;
use super::starting::{start_chat, start_in_terminal};
use super::supervisor::ProcessSupervisor;
use super::terminal_ui::{TerminalUi, UiEvent};
use super::transport::{DRAIN_TIMEOUT, Transport, TransportError};
use super::{EventSender, HostDependencies, unusable};
use crate::launch::confirm_opened;
use crate::terminal::Ending;

/// How long a codec may take to prepare its process's stop, for example to read an unsent draft.
const STOP_PREPARATION_TIMEOUT: Duration = Duration::from_secs(5);

/// The state of the background task that runs one hosted agent process, and relays its commands and
/// events. [`Host`](super::Host) is the handle to that task.
pub(super) struct HostTask {
    /// The options with which the agent was launched. Their `id` is updated whenever the process
    /// moves on to another session.
    launch: Launch,
    dependencies: HostDependencies,
    events: EventSender,
    supervisor: ProcessSupervisor,
    /// The terminal side of a terminal session.
    ui: Option<TerminalUi>,
    /// When the codec has asked to be called.
    codec_deadline: Option<Instant>,
    draft: DraftWriter,
    output: OutputMonitor,
    memory: MemorySampler,
    reply_markers: ReplyMarkers,
    /// The agent's own pid, once that process was confirmed to have its conversation open.
    confirmed_pid: Option<u32>,
}

/// Why the relaying of commands and events has ended.
enum RelayEnd {
    StopRequested,
    AgentExited,
    /// The terminal UI, which was a client of the agent, has ended.
    UiExited(ExitStatus),
}

impl HostTask {
    pub(super) fn new(launch: Launch, dependencies: HostDependencies, events: EventSender) -> Self {
        Self {
            supervisor: ProcessSupervisor::new(dependencies.store.clone(), &launch.id),
            ui: None,
            codec_deadline: None,
            draft: DraftWriter::new(dependencies.store.clone()),
            launch,
            dependencies,
            events,
            output: OutputMonitor::default(),
            memory: MemorySampler::default(),
            reply_markers: ReplyMarkers::default(),
            confirmed_pid: None,
        }
    }

    /// Runs the agent until it exits or `commands` is closed, cleans up, and reports the exit.
    pub(super) async fn run(mut self, commands: UnboundedReceiver<AgentCommand>) {
        let hosting = async {
            let mut process = self.spawn_agent().await?;
            let end = self.relay(&mut process, commands).await;
            Ok(self.stop(process, end).await)
        };
        let outcome = catch_panic(hosting)
            .await
            .unwrap_or_else(|| Err(unusable("Smoor hit an internal error while talking to it")));
        let exit = match outcome {
            Ok(exit) => exit,
            Err(refusal) => {
                let (session, reason) = (&self.launch.id, refusal.code());
                tracing::info!(%session, ?reason, "could not run the agent");
                self.events.send(AgentEvent::Unusable(refusal));
                self.stop_processes().await;
                Exit {
                    status: ExitStatus::Unknown,
                    stderr: String::new(),
                }
            }
        };
        self.ui = None;
        self.supervisor.retire_record().await;
        self.reply_markers
            .store(&self.dependencies.history, &self.launch.id)
            .await;
        if self.confirmed_pid.is_some() {
            catch_panic(self.prove_final_transcript()).await;
        }
        self.events.send_exit(exit);
    }

    async fn spawn_agent(&mut self) -> Result<AgentProcess, Refusal> {
        let store = self.dependencies.store.clone();
        let is_trusted = store.is_trusted(&self.launch.folder).await;
        self.launch.trusts_folder = is_trusted.map_err(not_recorded)?;
        // The terminal and its draft are found under the id that the board has given.
        let terminal = match self.launch.interface {
            Interface::Chat => None,
            Interface::Terminal => {
                let draft = store.terminal_draft(&self.launch.id).await;
                let pty = self.dependencies.terminals.open_pty(&self.launch.id);
                let pty = pty.map_err(|error| {
                    unusable(format!("its terminal could not be opened ({error})"))
                })?;
                Some((pty, draft.map_err(not_recorded)?))
            }
        };
        if self.launch.needs_new_id {
            let id: SessionId = Uuid::new_v4().to_string().into();
            self.switch_session(&id).await?;
            self.events.send(AgentEvent::IdAssigned(id));
        }

        let (dependencies, launch) = (&self.dependencies, &self.launch);
        let process = match terminal {
            None => start_chat(dependencies, launch, &mut self.supervisor).await?,
            Some((pty, draft)) => {
                let (process, ui) =
                    start_in_terminal(dependencies, launch, pty, draft, &mut self.supervisor)
                        .await?;
                self.ui = Some(ui);
                process
            }
        };
        tracing::info!(
            session = %self.launch.id,
            generation = self.events.generation.0,
            agent = %self.launch.agent,
            pid = process.child.id(),
            "agent process started"
        );
        Ok(process)
    }

    /// Passes commands to the agent and its output to the board, until the agent is to stop or has
    /// ended.
    async fn relay(
        &mut self,
        process: &mut AgentProcess,
        mut commands: UnboundedReceiver<AgentCommand>,
    ) -> RelayEnd {
        let AgentProcess {
            child,
            transport,
            codec,
            ..
        } = process;
        let mut out = CodecOutput::default();
        codec.open(child.id().unwrap_or_default(), &mut out);
        loop {
            self.flush(&mut out, transport).await;
            if let Some(draft) = self.draft.take_found() {
                codec.restore_draft(draft, &mut out);
                continue;
            }
            tokio::select! {
                line = transport.next_line() => match line {
                    Ok(line) => self.decode(&line, &mut **codec, &mut out),
                    // An agent that has just exited has also closed its input. In that case the
                    // exit is reported instead, because it says more.
                    Err(TransportError::InputClosed)
                        if timeout(DRAIN_TIMEOUT, child.wait()).await.is_ok() => {}
                    Err(error) => {
                        out.events.push(AgentEvent::Unusable(unusable(error.to_string())));
                    }
                },
                command = commands.recv() => match command {
                    Some(command) => codec.encode(command, &mut out),
                    None => return RelayEnd::StopRequested,
                },
                event = when_some(self.ui.as_mut().map(TerminalUi::next_event)) => match event {
                    UiEvent::Terminal(event) => codec.observe(event, &mut out),
                    UiEvent::ClientExited(status) => return RelayEnd::UiExited(status),
                },
                () = when_some(self.codec_deadline.map(sleep_until)) => {
                    self.codec_deadline = None;
                    codec.handle_timeout(&mut out);
                }
                () = self.supervisor.child_scan_due() => self.supervisor.scan_children().await,
                _ = child.wait() => return RelayEnd::AgentExited,
            }
        }
    }

    /// Reports the agent's last events, and returns once the agent and the processes under it have
    /// ended.
    async fn stop(&mut self, mut process: AgentProcess, end: RelayEnd) -> Exit {
        if let Some(ui) = &self.ui {
            ui.finish(match end {
                RelayEnd::UiExited(_) => Ending::Exited,
                RelayEnd::AgentExited if ui.client_pid().is_none() => Ending::Exited,
                RelayEnd::AgentExited | RelayEnd::StopRequested => Ending::Stopping,
            });
        }
        if let RelayEnd::AgentExited = end {
            let AgentProcess {
                transport, codec, ..
            } = &mut process;
            let mut out = CodecOutput::default();
            transport.drain(|line| codec.decode(line, &mut out)).await;
            self.flush(&mut out, transport).await;
        } else {
            self.prepare_to_stop(&mut process).await;
        }
        self.draft.retry(&self.launch.id).await;
        process.transport.discard_output();
        self.stop_processes().await;

        let mut exit = process.into_exit().await;
        if let RelayEnd::UiExited(status) = end {
            exit = Exit {
                status,
                stderr: String::new(),
            };
        }
        let (session, pid) = (&self.launch.id, self.supervisor.pid());
        tracing::info!(%session, pid, status = ?exit.status, "agent process exited");
        exit
    }

    /// Lets the codec finish its exchange with an agent that is about to be stopped.
    async fn prepare_to_stop(&mut self, process: &mut AgentProcess) {
        let AgentProcess {
            transport, codec, ..
        } = process;
        let deadline = Instant::now() + STOP_PREPARATION_TIMEOUT;
        let mut out = CodecOutput::default();
        codec.prepare_to_stop(&mut out);
        loop {
            self.flush(&mut out, transport).await;
            if out.may_stop {
                return;
            }
            let Ok(Ok(line)) = timeout_at(deadline, transport.next_line()).await else {
                tracing::warn!(session = %self.launch.id, "the agent did not answer before its stop");
                return;
            };
            self.decode(&line, &mut **codec, &mut out);
        }
    }

    async fn stop_processes(&mut self) {
        if let Some(ui) = &mut self.ui {
            ui.stop_client().await;
        }
        self.supervisor.stop().await;
    }

    fn decode(&mut self, line: &[u8], codec: &mut dyn Codec, out: &mut CodecOutput) {
        match self.output.is_protocol_line(line) {
            Ok(true) => {
                codec.decode(line, out);
                // A reply to a probe shows that the agent is alive, not that its turn progresses.
                if !out.is_control_reply {
                    self.note_progress();
                }
                out.is_control_reply = false;
            }
            Ok(false) => {}
            Err(refusal) => out.events.push(AgentEvent::Unusable(refusal)),
        }
    }

    fn note_progress(&mut self) {
        self.supervisor.note_activity();
        if self.output.note_progress() {
            self.events.send(AgentEvent::Progress);
        }
    }

    /// Writes the codec's lines to the agent, sends its events to the board, and carries out what
    /// it asks of the terminal.
    async fn flush(&mut self, out: &mut CodecOutput, transport: &Transport) {
        for line in out.lines.drain(..) {
            transport.write_line(line);
        }
        if let Some(delay) = out.timeout.take() {
            self.codec_deadline = Some(Instant::now() + delay);
        }
        if let Some((command, ui)) = out.start_ui.take().zip(self.ui.as_mut()) {
            let supervisor =
                ProcessSupervisor::new(self.dependencies.store.clone(), &self.launch.id);
            if let Err(refusal) = ui.spawn_client(command, supervisor).await {
                out.events.push(AgentEvent::Unusable(refusal));
            }
        }
        for event in out.events.drain(..) {
            let prepared = self.prepare_for(&event).await;
            if let Some(holds) = self.draft.changed_holds() {
                self.events.send(holds);
            }
            match prepared {
                Ok(()) if matches!(event, AgentEvent::Holds(_)) => {}
                Ok(()) => self.events.send(event),
                Err(refusal) => self.events.send(AgentEvent::Unusable(refusal)),
            }
        }
        // Held keys can start a turn, so they wait until the open conversation is confirmed.
        if self.confirmed_pid.is_some() {
            self.release_held_keys(out).await;
        }
    }

    /// Lets the held keys reach a UI that has become ready, behind any draft that is to be pasted.
    async fn release_held_keys(&mut self, out: &mut CodecOutput) {
        let Some(ui) = &mut self.ui else {
            return;
        };
        let draft = out.draft_to_paste.take();
        if let Some(text) = &draft {
            ui.paste_draft(text);
        }
        if mem::take(&mut out.is_ui_ready) {
            ui.set_ready();
        }
        // The terminal has the draft now, and gives it back if it ends before the paste.
        if draft.is_some() {
            self.draft.save(&self.launch.id, "").await;
        }
    }

    /// Does the work that must be complete before the board learns of an agent's `event`, such as
    /// checking which conversation the agent has opened.
    async fn prepare_for(&mut self, event: &AgentEvent) -> Result<(), Refusal> {
        match event {
            AgentEvent::Ready { pid } => self.confirm_ready(*pid).await?,
            AgentEvent::Busy => self.memory.invalidate(),
            AgentEvent::Catalog(catalog) => self.save_catalog(catalog.clone()),
            AgentEvent::ReplyMarker(marker) => self.reply_markers.set_current(marker),
            AgentEvent::Idle { .. } => {
                self.supervisor.scan_children().await;
                self.reply_markers
                    .finish_turn(&self.dependencies.history, &self.launch.id)
                    .await;
                self.sample_memory();
            }
            AgentEvent::Probed { .. } => {
                self.draft.retry(&self.launch.id).await;
                self.sample_memory();
            }
            AgentEvent::Holds(holds) => self.draft.set_agents_holds(holds),
            AgentEvent::IdAssigned(id) => self.switch_session(id).await?,
            AgentEvent::Draft(text) => self.draft.save(&self.launch.id, text).await,
            AgentEvent::Cleared(successor) => self.leave_conversation(successor).await?,
            AgentEvent::Switched(target) => {
                // The board's list of the processes outside Smoor can be out of date.
                let holders = self.dependencies.history.holders();
                holders
                    .confirm_no_other_holder(&self.launch.agent, target, self.confirmed_pid)
                    .await?;
                self.leave_conversation(target).await?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks that process `pid` alone has the right conversation open. The board sends the agent
    /// no message before this has succeeded.
    async fn confirm_ready(&mut self, pid: u32) -> Result<(), Refusal> {
        tracing::debug!(session = %self.launch.id, pid, "confirming what the agent has opened");
        self.supervisor.register_agent_pid(pid).await?;
        self.supervisor.note_activity();
        confirm_opened(&self.dependencies.history, &self.launch, pid).await?;
        self.confirmed_pid = Some(pid);
        Ok(())
    }

    /// Proves the conversation that the agent has left for the conversation `next`.
    async fn leave_conversation(&mut self, next: &SessionId) -> Result<(), Refusal> {
        self.reply_markers
            .finish_turn(&self.dependencies.history, &self.launch.id)
            .await;
        self.prove_final_transcript().await;
        self.switch_session(next).await
    }

    /// Notes that the agent's process runs the session `id` from here on, for example after
    /// `/clear`. That session gets the process's home, environment and unsent text.
    async fn switch_session(&mut self, id: &SessionId) -> Result<(), Refusal> {
        let former = mem::replace(&mut self.launch.id, id.clone());
        tracing::debug!(session = %former, successor = %id, "agent switched session");
        self.reply_markers.discard_unstored();
        self.supervisor.set_session(id);

        let HostDependencies {
            history, callers, ..
        } = &self.dependencies;
        callers.share(&former, id);
        if let Some(home) = history.homes().of_session(&former) {
            history
                .homes()
                .record(id, &*home)
                .await
                .map_err(not_recorded)?;
        }
        self.draft.move_session(&former, id).await
    }

    fn sample_memory(&mut self) {
        if let Some(agent) = self.supervisor.pid() {
            let ui = self.ui.as_ref().and_then(TerminalUi::client_pid);
            let pids = [agent].into_iter().chain(ui).collect();
            self.memory.sample_if_due(pids, &self.events);
        }
    }

    /// Stores the agent's models and commands in the background, so that the agent is not held up.
    fn save_catalog(&self, catalog: Catalog) {
        let store = self.dependencies.store.clone();
        let Launch { agent, folder, .. } = self.launch.clone();
        tokio::spawn(async move {
            if let Err(error) = store.save_catalog(&agent, &folder, &catalog).await {
                tracing::warn!(%agent, %error, "could not store the agent's models and commands");
            }
        });
    }

    /// Proves the transcript that the agent's process has left. This records the transcript's
    /// length and hash, so that a later truncation is detected, and updates the vault. If the proof
    /// fails, the last good length and hash stay, and the next proof tells the user the reason.
    async fn prove_final_transcript(&mut self) {
        let session = &self.launch.id;
        tracing::debug!(%session, "proving the agent's final transcript");
        let request = ProofRequest::new(
            session.clone(),
            self.launch.agent.clone(),
            ProofPurpose::Stop,
        );
        if let Err(refusal) = self.dependencies.history.prover().prove(request).await {
            let reason = refusal.code();
            tracing::warn!(%session, ?reason, "the agent's final transcript failed its proof");
        }
    }
}

/// Waits for `future`, or forever if there is none.
async fn when_some<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
