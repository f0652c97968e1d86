//! Stands where the engine does, and lets a test decide when and how each effect ends.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, ExitStatus, Launch, Prompt};
use smoor_core::board::{
    Action, Board, Caller, Effect, Generation, Input, Limits, NewSession, Now, ProofRequest,
    RestoreOptions, Session, Ticket,
};
use smoor_core::session::{
    Facts, InactiveState, ParkCause, Phase, SessionRecord, SessionSummary, State,
};
use smoor_core::usage::{ResponseKey, UnixMillis, UsageCounts, UsageRecord};
use smoor_core::warm::{CacheHistory, PingRecord};
use smoor_core::{Refusal, SessionId, Spend, Verified};

pub(crate) struct World {
    pub board: Board,
    pub now: Timestamp,
    pub awake: Duration,
    /// The time that passes before each step.
    pub step_time: Duration,
    pub proofs: VecDeque<(Ticket, ProofRequest)>,
    pub writes: VecDeque<(Ticket, SessionRecord)>,
    /// The writes whose record is discarded after them.
    pub superseded: Vec<Ticket>,
    pub erasures: VecDeque<(Ticket, SessionId)>,
    pub bookings: VecDeque<(Ticket, PingRecord)>,
    pub ledger: BTreeMap<ResponseKey, PingRecord>,
    pub store: BTreeMap<SessionId, SessionRecord>,
    pub processes: BTreeMap<Generation, Process>,
    pub replies: BTreeMap<Caller, Result<SessionId, Refusal>>,
    pub callers: u64,
    /// Every message that any process was given.
    pub sent: Vec<String>,
    /// Every message that was ever stored as not sent.
    pub ever_unsent: Vec<String>,
    /// The first messages that a session has offered again, because its agent never wrote them.
    pub offered_again: Vec<String>,
    /// The sessions that were closed, or had their messages withdrawn.
    pub dropping: Vec<SessionId>,
}

#[derive(Debug)]
pub(crate) struct Process {
    pub launch: Launch,
    pub ready: bool,
    pub stopping: bool,
    pub told: Vec<AgentCommand>,
    pub unaccepted: usize,
    /// Those that it has yet to answer.
    pub probes: usize,
}

impl World {
    pub(crate) fn new(cap: usize) -> Self {
        Self {
            board: Board::new(
                Limits {
                    max_processes: cap,
                    ..Limits::default()
                },
                Vec::new(),
            ),
            now: Timestamp::UNIX_EPOCH,
            awake: Duration::ZERO,
            step_time: Duration::from_secs(1),
            sent: Vec::new(),
            ever_unsent: Vec::new(),
            offered_again: Vec::new(),
            dropping: Vec::new(),
            proofs: VecDeque::new(),
            writes: VecDeque::new(),
            superseded: Vec::new(),
            erasures: VecDeque::new(),
            bookings: VecDeque::new(),
            ledger: BTreeMap::new(),
            store: BTreeMap::new(),
            processes: BTreeMap::new(),
            replies: BTreeMap::new(),
            callers: 0,
        }
    }

    /// With one session, "s", in this state.
    pub(crate) fn with(state: State) -> Self {
        let mut world = Self::new(4);
        world.start("s");
        world.settle();
        if state != State::Live {
            world.hear("s", QUIET);
            world.settle();
        }
        match state {
            State::Live | State::Idle | State::Unknown => {}
            State::Parked => world.perform("s", Action::Park).unwrap(),
            State::Closed => world.perform("s", Action::Close).unwrap(),
        }
        assert_eq!(world.state("s"), state);
        world
    }

    pub(crate) fn step(&mut self, input: Input) {
        self.now += self.step_time;
        self.awake += self.step_time;
        for effect in self.board.step(input, self.clocks()) {
            match effect {
                Effect::Prove { ticket, subject } => self.proofs.push_back((ticket, subject)),
                Effect::SaveRecord { ticket, record } => self.writes.push_back((ticket, record)),
                Effect::Erase { ticket, id } => self.erasures.push_back((ticket, id)),
                Effect::SaveBooking { ticket, booking } => {
                    self.bookings.push_back((ticket, booking))
                }
                Effect::DeleteRecord(id) => {
                    let earlier = self.writes.iter().filter(|(_, record)| record.id == id);
                    self.superseded.extend(earlier.map(|(ticket, _)| ticket));
                    self.store.remove(&id);
                }
                Effect::Launch { generation, launch } => {
                    let process = Process {
                        launch,
                        ready: false,
                        stopping: false,
                        told: Vec::new(),
                        unaccepted: 0,
                        probes: 0,
                    };
                    assert!(
                        self.processes.insert(generation, process).is_none(),
                        "a generation was used again"
                    );
                }
                Effect::SendCommand {
                    generation,
                    command,
                } => {
                    let process = self.processes.get_mut(&generation).unwrap();
                    assert!(
                        process.ready && !process.stopping,
                        "{command:?} went to {process:?}"
                    );
                    process.unaccepted += usize::from(matches!(command, AgentCommand::Send(_)));
                    match command {
                        AgentCommand::Probe => process.probes += 1,
                        AgentCommand::Send(ref message) => {
                            self.sent.push(message.text.clone());
                            process.told.push(command);
                        }
                        command => process.told.push(command),
                    }
                }
                Effect::StopProcess { generation } => {
                    self.processes.get_mut(&generation).unwrap().stopping = true
                }
                Effect::Reply { caller, outcome } => {
                    assert!(
                        self.replies.insert(caller, outcome).is_none(),
                        "{caller:?} got a second reply"
                    );
                }
                Effect::RemovedReply { caller, record } => {
                    assert!(self.replies.insert(caller, Ok(record.id)).is_none());
                }
                Effect::SessionChanged(_)
                | Effect::StatusChanged { .. }
                | Effect::BulkReply { .. } => {}
                Effect::Panicked => panic!("a rule panicked"),
            }
        }
    }

    pub(crate) fn clocks(&self) -> Now {
        Now {
            wall: self.now,
            awake: self.awake,
        }
    }

    /// Up to the next deadline and no further than `end`. False once `end` is reached.
    pub(crate) fn tick_before(&mut self, end: Duration) -> bool {
        let next = self
            .board
            .deadline(self.clocks())
            .filter(|at| *at <= end && self.awake < end);
        let wait = next
            .unwrap_or(end)
            .saturating_sub(self.awake + self.step_time * next.is_some().into());
        (self.now, self.awake) = (self.now + wait, self.awake + wait);
        next.inspect(|_| self.step(Input::Tick)).is_some()
    }

    /// With all effects succeeding, and every probe answered.
    pub(crate) fn pass(&mut self, time: Duration) {
        let end = self.awake + time;
        while self.tick_before(end) {
            self.settle();
        }
    }

    /// With no effect coming to anything.
    pub(crate) fn pass_in_silence(&mut self, time: Duration) {
        let end = self.awake + time;
        while self.tick_before(end) {}
    }

    /// As after a kill.
    pub(crate) fn restarted(&self, cap: usize) -> Self {
        let board = Board::new(
            Limits {
                max_processes: cap,
                ..Limits::default()
            },
            self.store.values().cloned().collect(),
        );
        Self {
            board,
            now: self.now,
            store: self.store.clone(),
            ..Self::new(cap)
        }
    }

    pub(crate) fn find(&mut self, id: &str) {
        let facts = Facts {
            folder: Some("/shop".into()),
            begun: true,
            ..Facts::default()
        };
        let (id, agent, changed_at) = (
            id.into(),
            "agent".into(),
            Some(self.now + SignedDuration::from_secs(1)),
        );
        self.step(Input::SessionsScanned(vec![SessionSummary {
            id,
            agent,
            facts,
            spend: Spend::default(),
            warming: CacheHistory::default(),
            changed_at,
        }]));
    }

    /// Starts sessions, and lets each finish its first turn.
    pub(crate) fn idle(&mut self, ids: &[&str]) {
        for id in ids {
            self.start(id);
            self.settle();
            self.hear(id, QUIET);
            self.settle();
        }
    }

    pub(crate) fn start(&mut self, id: &str) -> Caller {
        self.start_saying(id, "first")
    }

    pub(crate) fn start_saying(&mut self, id: &str, text: &str) -> Caller {
        self.start_as(new_session(id, text))
    }

    pub(crate) fn start_as(&mut self, new: NewSession) -> Caller {
        let caller = self.caller();
        self.step(Input::Start { caller, new });
        caller
    }

    pub(crate) fn ask(&mut self, id: &str, action: Action) -> Caller {
        let caller = self.caller();
        self.step(Input::Act {
            caller,
            id: id.into(),
            action,
        });
        caller
    }

    /// Asks, and lets all that follows succeed.
    pub(crate) fn perform(&mut self, id: &str, action: Action) -> Result<(), Refusal> {
        let caller = self.ask(id, action);
        self.settle();
        self.reply(caller).expect("there is no reply yet")
    }

    /// Lets every effect succeed, up to the point at which an agent has accepted its messages.
    pub(crate) fn settle(&mut self) {
        loop {
            if !self.proofs.is_empty() {
                self.prove(Ok(Verified::default()));
            } else if !self.writes.is_empty() {
                self.write(Ok(()));
            } else if !self.bookings.is_empty() {
                self.book(Ok(()));
            } else if let Some((ticket, id)) = self.erasures.pop_front() {
                self.step(Input::EraseFinished {
                    id,
                    ticket,
                    outcome: Ok(()),
                });
            } else if !self
                .processes
                .keys()
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .any(|it| self.advance(it))
            {
                let is_starting =
                    |it: &Session| matches!(it.phase(), Some(Phase::Starting | Phase::Queued));
                let is_soon = self
                    .board
                    .deadline(self.clocks())
                    .is_some_and(|at| at <= self.awake + Duration::from_secs(1));
                if !(is_soon && self.board.sessions().any(is_starting)) {
                    return;
                }
                self.step(Input::Tick);
            }
        }
    }

    /// Has a process do the next thing that is expected of it. False if there is nothing.
    pub(crate) fn advance(&mut self, generation: Generation) -> bool {
        let process = self.processes.get_mut(&generation).unwrap();
        if process.stopping {
            self.end(generation, ExitStatus::Signal(15));
        } else if !process.ready {
            process.ready = true;
            self.step(Input::AgentEvent {
                generation,
                event: AgentEvent::Ready {
                    pid: generation.0 as u32,
                },
            });
        } else if process.unaccepted > 0 {
            process.unaccepted -= 1;
            self.step(Input::AgentEvent {
                generation,
                event: AgentEvent::Accepted,
            });
        } else if process.probes > 0 {
            process.probes -= 1;
            self.step(Input::AgentEvent {
                generation,
                event: AgentEvent::Probed { has_work: false },
            });
        } else {
            return false;
        }
        true
    }

    pub(crate) fn prove(&mut self, proof: Result<Verified, Refusal>) {
        let (ticket, subject) = self.proofs.pop_front().expect("no proof was asked for");
        let is_new = |world: &Self| world.board.get(&subject.id).is_some_and(Session::is_new);
        let was_new = is_new(self);
        self.step(Input::ProofFinished {
            id: subject.id.clone(),
            ticket,
            proof,
        });
        if is_new(self) && !was_new {
            self.offered_again.extend(
                self.board
                    .get(&subject.id)
                    .unwrap()
                    .queued_messages()
                    .next()
                    .map(|first| first.text),
            );
        }
    }

    pub(crate) fn write(&mut self, outcome: Result<(), Refusal>) {
        let (ticket, record) = self.writes.pop_front().expect("no write was asked for");
        let id = record.id.clone();
        let is_a_park = matches!(record.inactive_state, InactiveState::Parked(it) if matches!(it.cause, ParkCause::User | ParkCause::Idle | ParkCause::Evicted));
        if outcome.is_ok() && !self.superseded.contains(&ticket) {
            self.ever_unsent.extend(record.unsent.clone());
            self.store.insert(id.clone(), record);
        }
        let running = |world: &Self| {
            world.processes.iter().any(|(it, process)| {
                !process.stopping && world.board.session_of_process(*it) == Some(&id)
            })
        };
        let must_stay = is_a_park
            && running(self)
            && self
                .board
                .get(&id)
                .is_some_and(|it| it.state() == State::Live);
        self.step(Input::SaveFinished {
            id: id.clone(),
            ticket,
            outcome,
        });
        assert!(!must_stay || running(self), "a live session was parked");
    }

    pub(crate) fn book(&mut self, outcome: Result<(), Refusal>) {
        let (ticket, booking) = self.bookings.pop_front().expect("no booking was asked for");
        let id = booking.session.clone();
        if outcome.is_ok() {
            self.ledger.insert(booking.request.key, booking);
        }
        self.step(Input::SaveFinished {
            id,
            ticket,
            outcome,
        });
    }

    pub(crate) fn hear(&mut self, id: &str, event: AgentEvent) {
        self.step(Input::AgentEvent {
            generation: self.generation(id),
            event,
        });
    }

    pub(crate) fn end(&mut self, generation: Generation, status: ExitStatus) {
        self.processes.remove(&generation);
        self.step(Input::ProcessExited {
            generation,
            exit: Exit {
                status,
                stderr: "last words".into(),
            },
        });
    }

    pub(crate) fn reply(&self, caller: Caller) -> Option<Result<(), Refusal>> {
        Some(self.replies.get(&caller)?.clone().map(drop))
    }

    pub(crate) fn session(&self, id: &str) -> &Session {
        self.board.get(&id.into()).unwrap()
    }

    pub(crate) fn state(&self, id: &str) -> State {
        self.session(id).state()
    }

    pub(crate) fn generation(&self, id: &str) -> Generation {
        let hosts_it = |generation: &&Generation| {
            self.board.session_of_process(**generation) == Some(&id.into())
        };
        *self
            .processes
            .keys()
            .find(hosts_it)
            .expect("it has no process")
    }

    pub(crate) fn process(&self, id: &str) -> &Process {
        &self.processes[&self.generation(id)]
    }

    /// The state in which a restart would find it.
    pub(crate) fn stored_state(&self, id: &str) -> State {
        Board::new(Limits::default(), self.store.values().cloned().collect())
            .get(&id.into())
            .unwrap()
            .state()
    }

    fn caller(&mut self) -> Caller {
        self.callers += 1;
        Caller(self.callers)
    }
}

pub(crate) const QUIET: AgentEvent = AgentEvent::Idle { background: 0 };
pub(crate) const OPEN_ELSEWHERE: Refusal = Refusal::AlreadyOpen { pid: 7 };

pub(crate) fn new_session(id: &str, text: &str) -> NewSession {
    NewSession {
        id: id.into(),
        agent: "agent".into(),
        folder: "/shop".into(),
        model: None,
        permission_mode: None,
        effort: None,
        ignores_invalid_settings: false,
        message: text.into(),
        wait: false,
    }
}

pub(crate) fn disk_full() -> Refusal {
    Refusal::NotRecorded {
        cause: "the disk is full".into(),
    }
}

pub(crate) fn send(text: &str) -> Action {
    Action::Send {
        message: text.into(),
        wait: false,
    }
}

pub(crate) fn restore() -> Action {
    Action::Restore(RestoreOptions::default())
}

/// It has written 20,000 tokens for five minutes, of a model that costs $3 for a million.
pub(crate) fn billed(number: u64) -> AgentEvent {
    let counts = UsageCounts {
        cache_write: 20_000,
        ..UsageCounts::default()
    };
    AgentEvent::Usage {
        model: "claude-sonnet-4-5".into(),
        request: UsageRecord::complete(ResponseKey(number), UnixMillis::UNKNOWN, counts),
    }
}

pub(crate) fn asked(id: &str) -> AgentEvent {
    AgentEvent::PromptOpened(Prompt::permission(id.into(), "", String::new()))
}
