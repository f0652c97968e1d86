//! A stand-in for the engine, which lets a test decide when and how each effect ends.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, ExitStatus, Launch, Prompt};
use smoor_core::board::{
    Action, Board, BulkAction, Caller, Effect, Generation, Input, Limits, NewSession, Now,
    ProofRequest, RestoreOptions, Session, Ticket,
};
use smoor_core::session::{
    Activity, ActivitySource, Facts, Holder, Interface, LifecycleStatus, Location, ParkCause,
    Phase, Preference, SessionRecord, SessionSummary, State,
};
use smoor_core::usage::{ResponseKey, UnixMillis, UsageCounts, UsageRecord};
use smoor_core::warm::{CacheHistory, PingRecord};
use smoor_core::{Refusal, SessionId, Spend, Verified};

/// What a bulk action did to one session.
type BulkOutcome = (SessionId, Result<(), Refusal>);

/// A board in a simulated environment: the store, the agent processes and the pending effects that
/// the board's steps have produced.
pub(crate) struct World {
    pub board: Board,
    pub now: Timestamp,
    pub awake: Duration,
    /// How far the simulated clock advances before each step of the board.
    pub step_time: Duration,
    pub proofs: VecDeque<(Ticket, ProofRequest)>,
    pub writes: VecDeque<(Ticket, SessionRecord)>,
    /// The pending writes to the simulated store whose session record has since been deleted.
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
    pub bulk_replies: BTreeMap<Caller, Vec<BulkOutcome>>,
    /// The last record of each session that a request has removed, by that request's caller.
    pub removed: BTreeMap<Caller, SessionRecord>,
    /// The texts of the messages that withdrawals have handed back, in order.
    pub withdrawn: Vec<String>,
    /// Every change of a session's state or phase, as the log would show it.
    pub status_changes: Vec<(LifecycleStatus, LifecycleStatus)>,
    /// The first messages that were handed back for confirmation, because the agent never wrote
    /// them to its transcript.
    pub offered_again: Vec<String>,
    /// The sessions that have no transcript, so that [`World::settle`] fails their proofs.
    pub blank: BTreeSet<SessionId>,
    /// Each move of a process from one session to another.
    pub moves: Vec<(SessionId, SessionId)>,
    /// The first end of each terminal that has ended, with the status of its UI.
    pub ended_terminals: BTreeMap<SessionId, Option<ExitStatus>>,
}

#[derive(Debug)]
pub(crate) struct Process {
    pub launch: Launch,
    pub ready: bool,
    pub stopping: bool,
    pub commands: Vec<AgentCommand>,
    pub unaccepted: usize,
    /// The number of health probes that the simulated process has not answered yet.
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
            bulk_replies: BTreeMap::new(),
            removed: BTreeMap::new(),
            withdrawn: Vec::new(),
            status_changes: Vec::new(),
            offered_again: Vec::new(),
            blank: BTreeSet::new(),
            moves: Vec::new(),
            ended_terminals: BTreeMap::new(),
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

    /// Creates a simulated board that has one session, "s", in the given state.
    pub(crate) fn with(state: State) -> Self {
        let mut world = Self::new(4);
        world.start("s");
        world.settle();
        if state != State::Live {
            world.agent_reports("s", IDLE);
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
                        commands: Vec::new(),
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
                            process.commands.push(command);
                        }
                        command => process.commands.push(command),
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
                    assert!(self.replies.insert(caller, Ok(record.id.clone())).is_none());
                    self.removed.insert(caller, record);
                }
                Effect::MessagesWithdrawn { caller, messages } => {
                    assert!(!self.replies.contains_key(&caller), "the reply came first");
                    let texts = messages.into_iter().map(|withdrawn| withdrawn.message.text);
                    self.withdrawn.extend(texts);
                }
                Effect::BulkReply { caller, outcomes } => {
                    assert!(self.bulk_replies.insert(caller, outcomes).is_none());
                }
                Effect::StatusChanged { from, to, .. } => self.status_changes.push((from, to)),
                Effect::ProcessMoved { from, to } => self.moves.push((from, to)),
                Effect::TerminalEnded { id, status } => {
                    self.ended_terminals.entry(id).or_insert(status);
                }
                Effect::CleanUp { .. } | Effect::SessionChanged(_) => {}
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

    /// Advances the simulated clock to the board's next deadline, and fires its timers. Returns
    /// false if `end` comes first.
    pub(crate) fn tick_before(&mut self, end: Duration) -> bool {
        let next = self
            .board
            .deadline(self.clocks())
            .filter(|at| *at <= end && self.awake < end);
        let wait = next
            .unwrap_or(end)
            .saturating_sub(self.awake + self.step_time * next.is_some().into());
        (self.now, self.awake) = (self.now + wait, self.awake + wait);
        if next.is_some() {
            self.step(Input::Tick);
        }
        next.is_some()
    }

    /// Advances the simulated clock, while all effects succeed and every health probe is answered.
    pub(crate) fn pass(&mut self, time: Duration) {
        let end = self.awake + time;
        while self.tick_before(end) {
            self.settle();
        }
    }

    /// Advances the simulated clock, while no effect finishes and no process answers.
    pub(crate) fn pass_in_silence(&mut self, time: Duration) {
        let end = self.awake + time;
        while self.tick_before(end) {}
    }

    /// Simulates a kill and a restart, by building a new board from what is in the store.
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
            ..conversation()
        };
        self.scan(SessionSummary {
            changed_at: Some(self.now + SignedDuration::from_secs(1)),
            ..summary(id, facts)
        });
    }

    pub(crate) fn scan(&mut self, summary: SessionSummary) {
        self.step(Input::SessionsScanned(vec![summary]));
    }

    /// Tells the board that one external process, with pid 7, has a session open.
    pub(crate) fn open_externally(&mut self, id: &str, activity: Activity) {
        let holder = holder(id, ActivitySource::Reported(activity));
        self.step(Input::ExternalProcessesListed(vec![holder]));
    }

    pub(crate) fn ask_many(&mut self, action: BulkAction) -> Caller {
        let caller = self.caller();
        self.step(Input::ActOnMany { caller, action });
        caller
    }

    pub(crate) fn has_answered_everyone(&self) -> bool {
        (self.replies.len() + self.bulk_replies.len()) as u64 == self.callers
    }

    /// Starts sessions, and lets each finish its first turn.
    pub(crate) fn idle(&mut self, ids: &[&str]) {
        for id in ids {
            self.start(id);
            self.settle();
            self.agent_reports(id, IDLE);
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

    /// Makes a request, lets all its effects succeed, and returns the reply.
    pub(crate) fn perform(&mut self, id: &str, action: Action) -> Result<(), Refusal> {
        let caller = self.ask(id, action);
        self.settle();
        self.reply(caller).expect("there is no reply yet")
    }

    /// Lets every pending effect succeed, until each agent has accepted the messages that were sent
    /// to it.
    pub(crate) fn settle(&mut self) {
        loop {
            if let Some((_, subject)) = self.proofs.front() {
                let is_blank = self.blank.contains(&subject.id);
                self.prove(if is_blank {
                    Err(missing())
                } else {
                    Ok(Verified::default())
                });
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
                .any(|generation| self.advance(generation))
            {
                let is_starting = |session: &Session| {
                    matches!(session.phase(), Some(Phase::Starting | Phase::Queued))
                };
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

    /// Makes a simulated agent take its next expected step, such as reporting that it is ready.
    /// Returns false if no step is expected.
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
        let is_a_park = matches!(
            record.inactive_state.park_cause(),
            Some(ParkCause::User | ParkCause::Idle | ParkCause::Evicted | ParkCause::Switching)
        );
        if outcome.is_ok() && !self.superseded.contains(&ticket) {
            self.store.insert(id.clone(), record);
        }
        let running = |world: &Self| {
            world.processes.iter().any(|(generation, process)| {
                !process.stopping && world.board.session_of_process(*generation) == Some(&id)
            })
        };
        let must_stay = is_a_park
            && running(self)
            && self.board.get(&id).is_some_and(|session| {
                session.state() == State::Live || !session.holds().is_empty()
            });
        self.step(Input::SaveFinished {
            id: id.clone(),
            ticket,
            outcome,
        });
        assert!(
            !must_stay || running(self),
            "a session with work to lose was parked"
        );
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

    pub(crate) fn agent_reports(&mut self, id: &str, event: AgentEvent) {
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

    /// The state in which a restart would find the session.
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

pub(crate) const IDLE: AgentEvent = AgentEvent::Idle { background: 0 };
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
        interface: Interface::Chat,
        terminal_options: Vec::new(),
        message: Some(text.into()),
        wait: false,
        replies_at_once: false,
    }
}

/// Returns the scan results for a transcript that has a conversation, but no title, folder or other
/// facts.
pub(crate) fn conversation() -> Facts {
    Facts {
        begun: true,
        ..Facts::default()
    }
}

pub(crate) fn summary(id: &str, facts: Facts) -> SessionSummary {
    SessionSummary {
        id: id.into(),
        agent: "agent".into(),
        facts,
        spend: Spend::default(),
        cache_history: CacheHistory::default(),
        changed_at: None,
    }
}

pub(crate) fn holder(id: &str, activity_source: ActivitySource) -> Holder {
    Holder {
        agent: "agent".into(),
        session: id.into(),
        pid: Some(7),
        location: Location::Local,
        activity_source,
    }
}

pub(crate) fn set(preference: Preference) -> Action {
    Action::SetPreference(preference)
}

pub(crate) fn missing() -> Refusal {
    Refusal::Missing {
        searched: "/home".into(),
        vault: String::new(),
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

/// The usage of a request that caches 20,000 tokens for five minutes, at $3 per million tokens.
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
