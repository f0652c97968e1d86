//! The background task that runs one agent process and relays its commands and events.

use std::io;
use std::process::{self, Stdio};

use smoor_agents::{Codec, CodecOutput};
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, ExitStatus, Launch};
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::catalog::Catalog;
use smoor_core::{Refusal, SessionId};
use smoor_history::{History, not_recorded};
use smoor_store::Store;
use smoor_system::current_process;
use smoor_system::tasks::catch_panic;
use tokio::process::{Child, Command};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;
use uuid::Uuid;

use super::memory::MemorySampler;
use super::output::OutputMonitor;
use super::reply_markers::ReplyMarkers;
use super::stderr::StderrTail;
use super::supervisor::ProcessSupervisor;
use super::transport::{DRAIN_TIMEOUT, Transport, TransportError, pipes};
use super::{EventSender, unusable};
use crate::launch::{confirm_opened, host_command};

/// The state of the background task that runs one hosted agent process, and relays its commands and
/// events. [`Host`](super::Host) is the handle to that task.
pub(super) struct HostTask {
    /// The options with which the agent was launched. Their `id` is updated whenever the process
    /// moves on to another session.
    launch: Launch,
    history: History,
    store: Store,
    events: EventSender,
    supervisor: ProcessSupervisor,
    output: OutputMonitor,
    memory: MemorySampler,
    reply_markers: ReplyMarkers,
    /// Whether the process was confirmed to have its conversation open.
    was_ready: bool,
}

impl HostTask {
    pub(super) fn new(launch: Launch, history: History, store: Store, events: EventSender) -> Self {
        Self {
            supervisor: ProcessSupervisor::new(store.clone(), &launch.id),
            launch,
            history,
            store,
            events,
            output: OutputMonitor::default(),
            memory: MemorySampler::default(),
            reply_markers: ReplyMarkers::default(),
            was_ready: false,
        }
    }

    /// Runs the agent until it exits or `commands` is closed, cleans up, and reports the exit.
    pub(super) async fn run(mut self, commands: UnboundedReceiver<AgentCommand>) {
        let hosting = async {
            let (child, codec) = self.spawn_agent().await?;
            Ok(self.relay(child, codec, commands).await)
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
                self.supervisor.stop().await;
                Exit {
                    status: ExitStatus::Unknown,
                    stderr: String::new(),
                }
            }
        };
        self.supervisor.retire_record().await;
        self.reply_markers
            .store(&self.history, &self.launch.id)
            .await;
        if self.was_ready {
            catch_panic(self.prove_final_transcript()).await;
        }
        self.events.send_exit(exit);
    }

    async fn spawn_agent(&mut self) -> Result<(Child, Box<dyn Codec>), Refusal> {
        if self.launch.needs_new_id {
            let id: SessionId = Uuid::new_v4().to_string().into();
            self.switch_session(&id);
            self.events.send(AgentEvent::IdAssigned(id));
        }
        let is_trusted = self.store.is_trusted(&self.launch.folder).await;
        self.launch.trusts_folder = is_trusted.map_err(not_recorded)?;

        let (mut command, codec) = host_command(&self.history, self.launch.clone()).await?;
        current_process::use_new_process_group(&mut command);
        let mut command = Command::from(command);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = self.supervisor.spawn(command).await?;
        tracing::info!(
            session = %self.launch.id,
            generation = self.events.generation.0,
            agent = %self.launch.agent,
            pid = child.id(),
            "agent process started"
        );
        Ok((child, codec))
    }

    /// Passes commands to the agent and its output to the board. Returns once the agent and the
    /// processes under it have ended.
    async fn relay(
        &mut self,
        mut child: Child,
        mut codec: Box<dyn Codec>,
        mut commands: UnboundedReceiver<AgentCommand>,
    ) -> Exit {
        let pid = child.id().unwrap_or_default();
        let mut pipes = pipes::connect(&mut child);
        let stderr = child.stderr.take().map(StderrTail::spawn);
        let mut out = CodecOutput::default();
        codec.open(pid, &mut out);
        loop {
            self.flush(&mut out, &pipes).await;
            tokio::select! {
                line = pipes.next_line() => match line {
                    Ok(line) => self.decode(&line, &mut *codec, &mut out),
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
                    None => break,
                },
                () = self.supervisor.child_scan_due() => self.supervisor.scan_children().await,
                _ = child.wait() => {
                    pipes.drain(|line| codec.decode(line, &mut out)).await;
                    self.flush(&mut out, &pipes).await;
                    break;
                }
            }
        }
        pipes.discard_output();
        self.supervisor.stop().await;
        let status = exit_status(child.wait().await);
        tracing::info!(session = %self.launch.id, pid, ?status, "agent process exited");
        Exit {
            status,
            stderr: match stderr {
                Some(tail) => tail.into_text().await,
                None => String::new(),
            },
        }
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

    /// Writes the pending protocol lines to the agent's stdin, and sends the events that were
    /// decoded from its output to the board.
    async fn flush(&mut self, out: &mut CodecOutput, pipes: &Transport) {
        for line in out.lines.drain(..) {
            pipes.write_line(line);
        }
        for event in out.events.drain(..) {
            match self.prepare_for(&event).await {
                Ok(()) => self.events.send(event),
                Err(refusal) => self.events.send(AgentEvent::Unusable(refusal)),
            }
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
                    .finish_turn(&self.history, &self.launch.id)
                    .await;
                self.sample_memory();
            }
            AgentEvent::Probed { .. } => self.sample_memory(),
            AgentEvent::IdAssigned(id) => self.switch_session(id),
            AgentEvent::Cleared(successor) => {
                self.reply_markers
                    .finish_turn(&self.history, &self.launch.id)
                    .await;
                self.prove_final_transcript().await;
                self.switch_session(successor);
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
        confirm_opened(&self.history, &self.launch, pid).await?;
        self.was_ready = true;
        Ok(())
    }

    /// Notes that the agent's process runs the session `id` from here on, for example after
    /// `/clear`.
    fn switch_session(&mut self, id: &SessionId) {
        tracing::debug!(session = %self.launch.id, successor = %id, "agent switched session");
        self.launch.id = id.clone();
        self.reply_markers.discard_unstored();
        self.supervisor.set_session(id);
    }

    fn sample_memory(&mut self) {
        if let Some(pid) = self.supervisor.pid() {
            self.memory.sample_if_due(pid, &self.events);
        }
    }

    /// Stores the agent's models and commands in the background, so that the agent is not held up.
    fn save_catalog(&self, catalog: Catalog) {
        let store = self.store.clone();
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
        if let Err(refusal) = self.history.prover().prove(request).await {
            let reason = refusal.code();
            tracing::warn!(%session, ?reason, "the agent's final transcript failed its proof");
        }
    }
}

fn exit_status(status: io::Result<process::ExitStatus>) -> ExitStatus {
    let Ok(status) = status else {
        return ExitStatus::Unknown;
    };
    match (status.code(), current_process::fatal_signal(status)) {
        (Some(code), _) => ExitStatus::Code(code),
        (None, Some(signal)) => ExitStatus::Signal(signal),
        (None, None) => ExitStatus::Unknown,
    }
}
