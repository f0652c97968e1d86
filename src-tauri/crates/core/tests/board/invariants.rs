//! What must hold whatever happens, in whatever order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use smoor_core::Whole;
use smoor_core::agent::{AgentEvent, Answer, Exit, ExitStatus};
use smoor_core::board::{Action, Caller, Consent, Generation, Input, Restore};
use smoor_core::session::{Phase, State};
use smoor_core::warm::Mode;

use crate::world::{OPEN_ELSEWHERE, QUIET, World, asked, billed, disk_full, restore, send};

const CAP: usize = 2;
const PAST: [&str; 3] = ["a", "b", "c"];

#[derive(Debug, Clone)]
enum Happening {
    Start,
    Ask(Index, Action),
    Prove(bool),
    Write(bool),
    Book(bool),
    Advance(Index),
    Say(Index, AgentEvent),
    Clear(Index),
    End(Index, ExitStatus),
    /// Word from a process that has ended.
    Haunt(Index, AgentEvent),
    Wait(u64),
}

fn happening(writes_can_fail: bool) -> impl Strategy<Value = Happening> {
    let actions = vec![
        send("text"),
        Action::Send { message: "text".into(), wait: true },
        Action::Answer { prompt: None, answer: Answer::Allow, wait: true },
        Action::Interrupt,
        Action::Confirm,
        Action::Withdraw,
        Action::Warm(Some(Mode::Auto)),
        Action::Warm(None),
        Action::Ping,
        Action::Keep(true),
        Action::Keep(false),
        Action::Park,
        Action::Close,
        restore(),
        Action::Restore(Restore { parked: true, ..Restore::default() }),
        Action::Release { folder: None, consent: Consent::default() },
    ];
    let events = vec![
        QUIET,
        QUIET,
        QUIET,
        billed(1),
        billed(2),
        AgentEvent::Busy,
        asked("p"),
        AgentEvent::Unusable(OPEN_ELSEWHERE),
    ];
    let statuses = vec![ExitStatus::Code(0), ExitStatus::Signal(9)];
    let mostly = || prop::bool::weighted(0.85);
    prop_oneof![
        2 => Just(Happening::Start),
        2 => select(vec![3, 15, 70, 270, 2_000]).prop_map(Happening::Wait),
        1 => (any::<Index>(), select(events.clone())).prop_map(|(which, event)| Happening::Haunt(which, event)),
        8 => (any::<Index>(), select(actions)).prop_map(|(which, action)| Happening::Ask(which, action)),
        6 => mostly().prop_map(Happening::Prove),
        6 => mostly().prop_map(move |succeeds| Happening::Write(succeeds || !writes_can_fail)),
        2 => mostly().prop_map(Happening::Book),
        8 => any::<Index>().prop_map(Happening::Advance),
        4 => (any::<Index>(), select(events)).prop_map(|(which, event)| Happening::Say(which, event)),
        1 => any::<Index>().prop_map(Happening::Clear),
        1 => (any::<Index>(), select(statuses)).prop_map(|(which, status)| Happening::End(which, status)),
    ]
}

/// By its text, who wrote each message.
type Writers = BTreeMap<String, Caller>;

impl World {
    fn after(happenings: Vec<Happening>) -> (Self, Writers) {
        let (mut world, mut writers) = (Self::new(CAP), Writers::new());
        PAST.into_iter().for_each(|id| world.find(id));
        for happening in happenings {
            world.undergo(happening, &mut writers);
            world.assert_pool_is_sound();
        }
        (world, writers)
    }

    /// Whatever cannot happen at this moment is passed over.
    fn undergo(&mut self, happening: Happening, writers: &mut Writers) -> Option<()> {
        let fresh_id = self.now.to_string();
        match happening {
            Happening::Start => drop(writers.insert(fresh_id.clone(), self.start_saying(&fresh_id, &fresh_id))),
            Happening::Ask(which, action) => {
                let ids: Vec<String> = self.board.sessions().map(|session| session.id().to_string()).collect();
                match (which.get::<String>(&ids), action) {
                    (id, Action::Send { wait, .. }) => {
                        writers.insert(fresh_id.clone(), self.ask(id, Action::Send { message: fresh_id.into(), wait }));
                    }
                    (id, action) => {
                        // The user has seen these texts, and drops them.
                        let drops = matches!(action, Action::Withdraw | Action::Close);
                        self.ask(id, action);
                        self.dropping.extend(drops.then(|| id.as_str().into()));
                    }
                }
            }
            Happening::Wait(seconds) => self.pass_in_silence(Duration::from_secs(seconds)),
            Happening::Haunt(which, event) => {
                let ended = (1..self.processes.keys().next()?.0).map(Generation).collect::<Vec<_>>();
                let generation = *ended.get(which.index(ended.len().max(1)))?;
                self.step(Input::Tick);
                let (before, now) = (format!("{:?}", self.board), self.clocks());
                let exited =
                    Input::Exited { generation, exit: Exit { status: ExitStatus::Code(0), stderr: String::new() } };
                let effects = [Input::Heard { generation, event }, exited].map(|input| self.board.step(input, now));
                assert_eq!((effects, format!("{:?}", self.board)), ([vec![], vec![]], before));
            }
            Happening::Prove(whole) => {
                self.proofs.front()?;
                self.prove(whole.then(Whole::default).ok_or(OPEN_ELSEWHERE));
            }
            Happening::Write(succeeds) => {
                self.writes.front()?;
                self.write(succeeds.then_some(()).ok_or_else(disk_full));
            }
            Happening::Book(succeeds) => {
                self.bookings.front()?;
                self.book(succeeds.then_some(()).ok_or_else(disk_full));
            }
            Happening::Advance(which) => drop(self.advance(self.pick(which)?)),
            Happening::Say(which, event) => self.step(Input::Heard { generation: self.pick(which)?, event }),
            Happening::Clear(which) => {
                self.step(Input::Heard { generation: self.pick(which)?, event: AgentEvent::Cleared(fresh_id.into()) });
            }
            Happening::End(which, status) => self.end(self.pick(which)?, status),
        }
        Some(())
    }

    fn pick(&self, which: Index) -> Option<Generation> {
        self.processes.keys().nth(which.index(self.processes.len().max(1))).copied()
    }

    fn assert_pool_is_sound(&self) {
        let hosts: BTreeSet<_> = self.processes.keys().map(|&it| self.board.host_of(it).unwrap()).collect();
        assert_eq!(hosts.len(), self.processes.len(), "a session has two processes");
        assert_eq!(self.board.pool().used, self.processes.len());
        assert!(self.processes.len() <= CAP);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_quit_ends_every_process_and_answers_every_caller(happenings in prop::collection::vec(happening(true), 0..120)) {
        let (mut world, _) = World::after(happenings);
        world.step(Input::Quit);
        world.settle();
        prop_assert!(world.board.has_quit() && world.processes.is_empty());
        prop_assert_eq!(world.replies.len() as u64, world.callers);
    }

    #[test]
    fn each_message_is_sent_once_or_given_back(happenings in prop::collection::vec(happening(false), 0..120)) {
        let (mut world, writers) = World::after(happenings);
        world.step(Input::Quit);
        world.settle();
        for (text, caller) in writers {
            let sent = world.sent.iter().filter(|sent| **sent == text).count();
            let is_stored = world.store.values().any(|record| record.queued.iter().any(|it| it.text == text)) || world.ever_unsent.contains(&text);
            let is_given_back = world.replies[&caller].as_ref().map_or(true, |id| is_stored || world.dropping.contains(id));
            prop_assert!(sent == 1 || (sent == 0 && is_given_back), "{text} was sent {sent} times");
        }
    }

    #[test]
    fn a_restart_finds_each_session_where_it_was(happenings in prop::collection::vec(happening(false), 0..120)) {
        let (mut world, _) = World::after(happenings);
        world.settle();
        for session in world.board.sessions() {
            prop_assert!(matches!(session.phase(), None | Some(Phase::Queued)), "{:?}", session);
            let stored = world.store.contains_key(session.id()).then(|| world.stored_state(session.id().as_str()));
            let expected = if session.state() == State::Closed { State::Closed } else { State::Parked };
            prop_assert_eq!(stored.unwrap_or(State::Closed), expected, "{:?}", session);
        }
    }
}
