//! The work that can outlive a turn: running commands and subagents.
//!
//! Codex calls a thread idle while such work continues. So whenever a turn ends, the codec lists
//! the running commands, and reports the session as idle only with the count from that list.

use std::collections::{HashMap, HashSet};
use std::mem;

use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::tasks::{TaskEvent, TaskStatus};

use super::client::{RequestPurpose, ThreadClient};
use super::commands::RunningCommands;
use super::rpc::RpcResult;
use crate::CodecOutput;
use crate::common::json::{array_or_empty, str_or_empty};

/// The session's commands and subagents. A task's id is its command's item id, or its subagent's
/// thread id.
#[derive(Default)]
pub(super) struct BackgroundTasks {
    commands: RunningCommands,
    /// The id of each busy subagent's turn, by the id of that subagent's thread.
    subagent_turns: HashMap<String, String>,
    /// The ids of the other conversations that are running a turn under a terminal UI.
    active_conversations: HashSet<String>,
    /// The number of requests for a list of commands that Codex has not answered yet.
    unanswered_lists: usize,
    /// Whether a health probe is waiting for Codex to list the running commands.
    is_probing: bool,
}

impl BackgroundTasks {
    /// Begins a check that the Codex process still responds. The check succeeds when Codex has
    /// listed its running commands.
    pub(super) fn probe(&mut self, client: &mut ThreadClient, out: &mut CodecOutput) {
        self.is_probing = true;
        self.list_commands(client, out);
    }

    /// Lists the commands of the session's thread, and of each subagent that may be running one.
    pub(super) fn list_commands(&mut self, client: &mut ThreadClient, out: &mut CodecOutput) {
        let mut threads = self.commands.threads();
        threads.insert(client.thread().to_string());
        for thread in threads {
            self.unanswered_lists += 1;
            let params = json!({"threadId": thread});
            let purpose = RequestPurpose::Commands { thread };
            client.request(purpose, "thread/backgroundTerminals/list", params, out);
        }
    }

    /// Handles Codex's list of the commands that one thread is running. After the last list,
    /// reports whether the session is idle, and that any pending health probe was answered.
    pub(super) fn on_commands_listed(
        &mut self,
        thread: &str,
        result: RpcResult,
        is_between_turns: bool,
        client: &ThreadClient,
        out: &mut CodecOutput,
    ) {
        // During a turn, a listed command may still be one that the turn is waiting for.
        if is_between_turns && !self.subagent_turns.contains_key(thread) {
            match result {
                Ok(reply) => self
                    .commands
                    .on_listed(thread, array_or_empty(&reply["data"]), out),
                // The session's own thread still exists, so what is known about it still holds.
                Err(_) if thread == client.thread().as_str() => {}
                // A subagent's thread can be gone, and its commands with it.
                Err(_) => self.commands.on_listed(thread, &[], out),
            }
        }
        self.unanswered_lists -= 1;
        if self.unanswered_lists > 0 {
            return;
        }
        let turns: HashSet<_> = self
            .subagent_turns
            .keys()
            .chain(&self.active_conversations)
            .collect();
        let count = self.commands.background_count() + turns.len();
        if is_between_turns {
            let background = count.try_into().unwrap_or(u32::MAX);
            out.events.push(AgentEvent::Idle { background });
        }
        if mem::take(&mut self.is_probing) {
            let has_work = !is_between_turns || count > 0;
            out.events.push(AgentEvent::Probed { has_work });
        }
    }

    /// Stops the subagent or the background command with this task id.
    pub(super) fn stop(&mut self, id: &str, client: &mut ThreadClient, out: &mut CodecOutput) {
        if let Some(turn) = self.subagent_turns.get(id) {
            client.interrupt_turn(id, turn, out);
        } else {
            self.commands.stop(id, client, out);
        }
    }

    pub(super) fn interrupt_subagents(&self, client: &mut ThreadClient, out: &mut CodecOutput) {
        for (thread, turn) in &self.subagent_turns {
            client.interrupt_turn(thread, turn, out);
        }
    }

    pub(super) fn on_subagent_started(
        &mut self,
        thread: String,
        turn: String,
        out: &mut CodecOutput,
    ) {
        self.subagent_turns.insert(thread.clone(), turn);
        let event = TaskEvent::Started {
            command: "A subagent".to_owned(),
        };
        out.events.push(AgentEvent::Task { id: thread, event });
    }

    pub(super) fn on_subagent_ended(
        &mut self,
        thread: String,
        turn: &Value,
        out: &mut CodecOutput,
    ) {
        self.subagent_turns.remove(&thread);
        let event = TaskEvent::Ended(match str_or_empty(&turn["status"]) {
            "completed" => TaskStatus::Completed,
            "interrupted" => TaskStatus::Stopped,
            _ => TaskStatus::Failed,
        });
        out.events.push(AgentEvent::Task { id: thread, event });
    }

    pub(super) fn has_subagents(&self) -> bool {
        !self.subagent_turns.is_empty()
    }

    /// Whether another thread than the session's has a turn or a command that Smoor follows.
    pub(super) fn has_work_in(&self, thread: &str) -> bool {
        self.subagent_turns.contains_key(thread) || self.commands.threads().contains(thread)
    }

    /// Goes on following the turn of a thread that the session has left, like a subagent's turn.
    pub(super) fn keep_turn(&mut self, thread: String, turn: String) {
        self.active_conversations.insert(thread.clone());
        self.subagent_turns.insert(thread, turn);
    }

    /// Notes whether another conversation is running a turn. Returns whether that is a change.
    pub(super) fn set_conversation_active(&mut self, thread: &str, is_active: bool) -> bool {
        if is_active {
            self.active_conversations.insert(thread.to_owned())
        } else {
            self.active_conversations.remove(thread)
        }
    }

    /// Notes that a thread is now the session's own, so that its turn is no longer background work.
    pub(super) fn on_thread_entered(&mut self, thread: &str) {
        self.active_conversations.remove(thread);
        self.subagent_turns.remove(thread);
    }

    /// The running commands, for the notifications that concern a single command.
    pub(super) fn commands(&mut self) -> &mut RunningCommands {
        &mut self.commands
    }
}
