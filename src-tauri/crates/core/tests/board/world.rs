//! Stands where the engine does, and lets a test decide when and how each effect ends.

use std::collections::{BTreeMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, ExitStatus, Launch, Prompt, PromptKind};
use smoor_core::board::{
    Action, Board, Caller, Effect, Generation, Input, NewSession, Restore, Session, Subject, Ticket,
};
use smoor_core::session::{Facts, Record, State, Summary};
use smoor_core::{Refusal, SessionId, Spend, Whole};

pub(crate) struct World {
    pub board: Board,
    pub now: Timestamp,
    pub proofs: VecDeque<(Ticket, Subject)>,
    pub writes: VecDeque<(Ticket, Record)>,
    pub erasures: VecDeque<(Ticket, SessionId)>,
    pub store: BTreeMap<SessionId, Record>,
    pub processes: BTreeMap<Generation, Process>,
    pub replies: BTreeMap<Caller, Result<SessionId, Refusal>>,
    pub callers: u64,
}

#[derive(Debug)]
pub(crate) struct Process {
    pub launch: Launch,
    pub ready: bool,
    pub stopping: bool,
    pub told: Vec<AgentCommand>,
    pub unaccepted: usize,
}

impl World {
    pub(crate) fn new(cap: usize) -> Self {
        Self {
            board: Board::new(cap, Vec::new()),
            now: Timestamp::UNIX_EPOCH,
            proofs: VecDeque::new(),
            writes: VecDeque::new(),
            erasures: VecDeque::new(),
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
        }
        match state {
            State::Live | State::Idle => {}
            State::Parked => world.perform("s", Action::Park).unwrap(),
            State::Closed => world.perform("s", Action::Close).unwrap(),
        }
        assert_eq!(world.state("s"), state);
        world
    }

    /// Each step is a second after the one before.
    pub(crate) fn step(&mut self, input: Input) {
        self.now += SignedDuration::from_secs(1);
        for effect in self.board.step(input, self.now) {
            match effect {
                Effect::Prove { ticket, subject } => self.proofs.push_back((ticket, subject)),
                Effect::Record { ticket, record } => self.writes.push_back((ticket, record)),
                Effect::Erase { ticket, id } => self.erasures.push_back((ticket, id)),
                Effect::Launch { generation, launch } => {
                    let process = Process { launch, ready: false, stopping: false, told: Vec::new(), unaccepted: 0 };
                    assert!(self.processes.insert(generation, process).is_none(), "a generation was used again");
                }
                Effect::Tell { generation, command } => {
                    let process = self.processes.get_mut(&generation).unwrap();
                    assert!(process.ready && !process.stopping, "{command:?} went to {process:?}");
                    process.unaccepted += usize::from(matches!(command, AgentCommand::Send(_)));
                    process.told.push(command);
                }
                Effect::Stop { generation } => self.processes.get_mut(&generation).unwrap().stopping = true,
                Effect::Reply { caller, outcome } => {
                    assert!(self.replies.insert(caller, outcome).is_none(), "{caller:?} got a second reply");
                }
                Effect::Changed(_) => {}
            }
        }
    }

    pub(crate) fn find(&mut self, id: &str) {
        let facts = Facts { folder: Some("/shop".into()), begun: true, ..Facts::default() };
        let (id, agent, changed_at) = (id.into(), "agent".into(), Some(self.now + SignedDuration::from_secs(1)));
        self.step(Input::Found(vec![Summary { id, agent, facts, spend: Spend::default(), changed_at }]));
    }

    pub(crate) fn start(&mut self, id: &str) -> Caller {
        let new = NewSession {
            id: id.into(),
            agent: "agent".into(),
            folder: "/shop".into(),
            model: None,
            permission_mode: None,
            text: "first".into(),
            wait: false,
        };
        let caller = self.caller();
        self.step(Input::Start { caller, new });
        caller
    }

    pub(crate) fn ask(&mut self, id: &str, action: Action) -> Caller {
        let caller = self.caller();
        self.step(Input::Act { caller, id: id.into(), action });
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
                self.prove(Ok(Whole::default()));
            } else if !self.writes.is_empty() {
                self.write(Ok(()));
            } else if let Some((ticket, id)) = self.erasures.pop_front() {
                self.step(Input::Erased { id, ticket, outcome: Ok(()) });
            } else if !self.processes.keys().copied().collect::<Vec<_>>().into_iter().any(|it| self.advance(it)) {
                return;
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
            self.step(Input::Heard { generation, event: AgentEvent::Ready { pid: generation.0 as u32 } });
        } else if process.unaccepted > 0 {
            process.unaccepted -= 1;
            self.step(Input::Heard { generation, event: AgentEvent::Accepted });
        } else {
            return false;
        }
        true
    }

    pub(crate) fn prove(&mut self, proof: Result<Whole, Refusal>) {
        let (ticket, subject) = self.proofs.pop_front().expect("no proof was asked for");
        self.step(Input::Proved { id: subject.id, ticket, proof });
    }

    pub(crate) fn write(&mut self, outcome: Result<(), Refusal>) {
        let (ticket, record) = self.writes.pop_front().expect("no write was asked for");
        let id = record.id.clone();
        if outcome.is_ok() {
            self.store.insert(id.clone(), record);
        }
        self.step(Input::Recorded { id, ticket, outcome });
    }

    pub(crate) fn hear(&mut self, id: &str, event: AgentEvent) {
        self.step(Input::Heard { generation: self.generation(id), event });
    }

    pub(crate) fn end(&mut self, generation: Generation, status: ExitStatus) {
        self.processes.remove(&generation);
        self.step(Input::Exited { generation, exit: Exit { status, stderr: "last words".into() } });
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
        let hosts_it = |generation: &&Generation| self.board.host_of(**generation) == Some(&id.into());
        *self.processes.keys().find(hosts_it).expect("it has no process")
    }

    pub(crate) fn process(&self, id: &str) -> &Process {
        &self.processes[&self.generation(id)]
    }

    /// The state in which a restart would find it.
    pub(crate) fn stored_state(&self, id: &str) -> State {
        Board::new(1, self.store.values().cloned().collect()).get(&id.into()).unwrap().state()
    }

    fn caller(&mut self) -> Caller {
        self.callers += 1;
        Caller(self.callers)
    }
}

pub(crate) const QUIET: AgentEvent = AgentEvent::Quiet { background: 0 };
pub(crate) const OPEN_ELSEWHERE: Refusal = Refusal::AlreadyOpen { pid: 7 };

pub(crate) fn disk_full() -> Refusal {
    Refusal::NotRecorded { cause: "the disk is full".into() }
}

pub(crate) fn send(text: &str) -> Action {
    Action::Send { text: text.into(), wait: false }
}

pub(crate) fn restore() -> Action {
    Action::Restore(Restore::default())
}

pub(crate) fn asked(id: &str) -> AgentEvent {
    let (title, text) = (String::new(), String::new());
    AgentEvent::Asked(Prompt { id: id.into(), kind: PromptKind::Permission, title, text, questions: Vec::new() })
}
