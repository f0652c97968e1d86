//! Moves a running process from one session to another, as after `/clear` or `/resume`.

use std::mem;
use std::path::PathBuf;

use super::current_record::{CurrentRecord, ProcessSettings};
use super::{Process, Session};
use crate::board::Now;
use crate::notices::{Notice, Notices};
use crate::session::{InactiveState, Interface, ParkCause, SessionRecord};
use crate::tasks::TaskList;
use crate::{Refusal, SessionId};

/// A running process on its way from one session to another, with what goes along with it.
pub(in crate::board) struct Handover {
    process: Box<Process>,
    tasks: TaskList,
    /// The interface that the user wants, which differs from the process's during a pending switch.
    interface: Interface,
    settings: ProcessSettings,
    folder: Option<PathBuf>,
}

impl Handover {
    pub(in crate::board) fn pid(&self) -> Option<u32> {
        self.process.pid()
    }
}

impl Session {
    /// Detaches the session's process and its background tasks, so that another session can take
    /// them over.
    pub(in crate::board) fn hand_over(&mut self) -> Option<Handover> {
        let mut process = self.process.take()?;
        process.turn_mut().set_reply_marker(Vec::new());
        Some(Handover {
            settings: self
                .record
                .process_settings(process.reports().permissions()),
            process,
            tasks: mem::take(&mut self.tasks),
            interface: self.record.interface,
            folder: self.folder().map(Into::into),
        })
    }

    /// Creates the new session that continues in this session's process after the user has cleared
    /// the conversation.
    pub(in crate::board) fn successor(&self, id: SessionId, handover: Handover, now: Now) -> Self {
        let state = InactiveState::parked(now.wall, ParkCause::Interrupted);
        let record = SessionRecord {
            is_blank: handover.process.interface() == Interface::Terminal,
            ..self.record.successor(id, state)
        };
        let mut successor = Self::new(CurrentRecord::new(record));
        successor.receive_process(handover, now);
        successor
    }

    /// Fails unless the session can take over a process in which the user has resumed it.
    pub(in crate::board) fn check_can_take_over(&self) -> Result<(), Refusal> {
        let cause = if self.facts().is_forgotten {
            "is one that you told Smoor to forget"
        } else if self.has_work_in_flight() || self.external.is_open() || self.is_new() {
            "is already open elsewhere"
        } else {
            return Ok(());
        };
        Err(Refusal::CannotFollow { cause })
    }

    /// Attaches the running process in which the user has resumed this session. The session takes
    /// that process's options and permission mode, so that a wake cannot widen its permissions.
    pub(in crate::board) fn take_over(&mut self, handover: Handover, now: Now) {
        let former_options = self.preferences().terminal_options.clone();
        self.record.adopt_settings(handover.settings.clone());
        self.receive_process(handover, now);
        if !former_options.is_empty() && former_options != self.preferences().terminal_options {
            self.notices.add(Notice::warning(
                "This session no longer has the options that you started it with. It has those of \
                 the terminal in which you resumed it.",
            ));
        }
    }

    fn receive_process(&mut self, handover: Handover, now: Now) {
        if self.folder().is_none() {
            self.record.move_to(handover.folder.as_deref());
        }
        self.record.set_interface(handover.interface);
        self.record.set_parked(ParkCause::Interrupted, now.wall);
        self.process = Some(handover.process);
        self.tasks = handover.tasks;
        self.notices = Notices::default();
        self.idle_clock.note_use(now.awake);
    }
}
