//! Routes an agent's events to the session that owns its process, and moves that process to another
//! session when the agent opens another conversation.

use super::Step;
use crate::SessionId;
use crate::agent::AgentEvent;
use crate::board::rules::lifecycle::handover;
use crate::board::rules::{agent_events, saving};
use crate::board::{Effect, Generation, Session};

impl Step<'_> {
    pub(super) fn agent_event(&mut self, generation: Generation, event: AgentEvent) {
        let Some(id) = self.board.shared.pool.owner(generation).cloned() else {
            return;
        };
        match event {
            AgentEvent::IdAssigned(new_id) => self.assign_id(generation, &id, &new_id),
            AgentEvent::Cleared(new_id) => self.conversation_cleared(generation, &id, new_id),
            AgentEvent::Switched(target) => self.conversation_switched(generation, &id, &target),
            AgentEvent::Progress => self.progress(&id),
            event => self.apply(&id, |session, cx| {
                agent_events::on_event(session, event, cx)
            }),
        }
    }

    /// Notes that an agent's process has produced output. Most events are of this kind, and they
    /// change the card only if the turn was shown as stalled, so the session's full update is
    /// skipped otherwise.
    fn progress(&mut self, id: &SessionId) {
        let process = self
            .board
            .sessions
            .get_mut(id)
            .and_then(Session::process_mut);
        let Some(process) = process else {
            return;
        };
        let was_stalled = process.health().is_stalled();
        process.note_progress(self.now.awake);
        if was_stalled {
            self.review(id);
        }
    }

    /// Moves a new session from its provisional id to the id that its agent has assigned.
    fn assign_id(&mut self, generation: Generation, old_id: &SessionId, new_id: &SessionId) {
        if !self.board.sessions.assign_id(old_id, new_id) {
            return;
        }
        self.move_process(generation, old_id, new_id);
        self.effects.push(Effect::SessionChanged(old_id.clone()));
        self.apply(new_id, |session, cx| {
            saving::move_record(session, old_id, cx);
        });
    }

    /// Closes a conversation that the user has cleared, and gives its process and slot to the
    /// session that continues it.
    fn conversation_cleared(&mut self, generation: Generation, id: &SessionId, new_id: SessionId) {
        let mut successor = None;
        self.apply(id, |session, cx| {
            successor = handover::on_cleared(session, new_id, cx);
        });
        if let Some(successor) = successor {
            let new_id = successor.id().clone();
            self.move_process(generation, id, &new_id);
            self.board.sessions.insert(successor);
            self.review(&new_id);
        }
    }

    /// Gives a process and its slot to the existing conversation that the user has resumed in it.
    fn conversation_switched(
        &mut self,
        generation: Generation,
        id: &SessionId,
        target: &SessionId,
    ) {
        let Some(session) = self.board.sessions.get(id).filter(|_| id != target) else {
            return;
        };
        let agent = session.agent().clone();
        let known = self.board.sessions.get(target);
        let availability = known.map_or(Ok(()), Session::check_can_take_over);
        let mut released = None;
        self.apply(id, |session, cx| {
            released = handover::leave(session, target, availability, cx);
        });
        if let Some(released) = released {
            self.add_if_unknown(target, &agent);
            self.move_process(generation, id, target);
            self.apply(target, |session, cx| handover::enter(session, released, cx));
        }
    }

    fn move_process(&mut self, generation: Generation, from: &SessionId, to: &SessionId) {
        self.board.shared.pool.transfer(generation, to);
        let (from, to) = (from.clone(), to.clone());
        self.effects.push(Effect::ProcessMoved { from, to });
    }
}
