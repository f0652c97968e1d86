//! What must hold whatever happens, in whatever order.

use smoor_core::session::Preference;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use smoor_core::agent::{AgentEvent, Answer, Choice, Exit, ExitStatus};
use smoor_core::board::{Action, Caller, Consent, Generation, Input, Limits, Now, RestoreOptions};
use smoor_core::budget::Budgets;
use smoor_core::session::{Activity, ActivitySource, ExternalExit, Holder, Location, Phase, State};
use smoor_core::warm::{BillingTerms, PingOutcome, WarmMode};
use smoor_core::{Money, Refusal, SessionId, Verdict, Verified};

use crate::world::{
    OPEN_ELSEWHERE, Process, QUIET, World, asked, billed, disk_full, restore, send,
};

const CAP: usize = 2;
const BETWEEN_STARTS: Duration = Duration::from_millis(250);
const PAST: [&str; 3] = ["a", "b", "c"];

#[derive(Debug, Clone)]
enum Happening {
    Start,
    Ask(Index, Action),
    Prove(Result<Verified, Refusal>),
    Erase(bool),
    /// An input that concerns the whole board.
    Board(Input),
    Find(Index),
    Judge(Index),
    View(Index, bool),
    OpenElsewhere(Index, Activity),
    Depart(Index, bool),
    Name(Index),
    /// The time between steps from now on, in milliseconds.
    Pace(u64),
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
        Action::Send {
            message: "text".into(),
            wait: true,
        },
        Action::Answer {
            prompt: None,
            answer: Answer::Allow,
            wait: true,
        },
        Action::Interrupt,
        Action::Confirm,
        Action::Withdraw,
        Action::SetPreference(Preference::WarmMode(Some(WarmMode::Auto))),
        Action::SetPreference(Preference::WarmMode(None)),
        Action::Ping,
        Action::RefreshTasks,
        Action::Forget,
        Action::Acknowledge,
        Action::SetPreference(Preference::AllowUnpriced),
        Action::SetPreference(Preference::Budget("1".parse().ok())),
        Action::SetPreference(Preference::Name(Some("name".into()))),
        Action::StopTask("task".into()),
        Action::SetPreference(Preference::Agent(Choice::Model("model".into()))),
        send("text"),
        restore(),
        Action::SetPreference(Preference::Pinned(true)),
        Action::SetPreference(Preference::Pinned(false)),
        Action::Park,
        Action::Close,
        restore(),
        Action::Restore(RestoreOptions {
            parked: true,
            ..RestoreOptions::default()
        }),
        Action::ReleaseToTerminal(smoor_core::board::ReleaseOptions {
            folder: None,
            home: None,
            consent: Consent::default(),
        }),
    ];
    let events = vec![
        QUIET,
        QUIET,
        QUIET,
        billed(1),
        billed(2),
        AgentEvent::Busy,
        asked("p"),
        AgentEvent::Idle { background: 1 },
        AgentEvent::Probed { has_work: true },
        AgentEvent::ChoiceApplied(Choice::Model("model".into())),
        AgentEvent::ReplyMarker(vec!["reply".into()]),
        AgentEvent::TurnFailed("failed".into()),
        AgentEvent::PingFinished(1, PingOutcome::Unknown),
        AgentEvent::Unusable(OPEN_ELSEWHERE),
    ];
    let statuses = vec![ExitStatus::Code(0), ExitStatus::Signal(9)];
    let day_budget = Budgets {
        day: "1".parse().unwrap(),
        ..Budgets::default()
    };
    let limits = |max_processes, budgets| {
        Input::LimitsChanged(Limits {
            max_processes,
            budgets,
            ..Limits::default()
        })
    };
    let inputs = vec![
        Input::Tick,
        limits(CAP, Budgets::default()),
        limits(CAP, day_budget),
        limits(1, Budgets::default()),
        limits(
            CAP,
            Budgets {
                are_unknown: true,
                ..day_budget
            },
        ),
        Input::SpentToday(Money(0)),
        Input::SpentToday(Money(u64::MAX.into())),
        Input::SpendIsCurrent(true),
        Input::SpendIsCurrent(false),
        Input::PricesChanged(BillingTerms::default()),
        Input::ExternalProcessesListed(Vec::new()),
    ];
    let missing = Refusal::Missing {
        searched: "/home".into(),
        vault: String::new(),
    };
    let proof = prop_oneof![8 => Just(Ok(Verified::default())), 1 => Just(Err(OPEN_ELSEWHERE)), 1 => Just(Err(missing))];
    let activities = vec![Activity::Busy, Activity::Idle];
    let rare = prop_oneof![
        any::<Index>().prop_map(Happening::Find),
        any::<Index>().prop_map(Happening::Judge),
        any::<Index>().prop_map(Happening::Name),
        any::<(Index, bool)>().prop_map(|(which, is_viewed)| Happening::View(which, is_viewed)),
        any::<(Index, bool)>().prop_map(|(which, was_killed)| Happening::Depart(which, was_killed)),
        (any::<Index>(), select(activities))
            .prop_map(|(which, activity)| Happening::OpenElsewhere(which, activity)),
    ];
    let mostly = || prop::bool::weighted(0.85);
    prop_oneof![
        2 => Just(Happening::Start),
        2 => select(vec![3, 15, 70, 270, 2_000]).prop_map(Happening::Wait),
        1 => (any::<Index>(), select(events.clone())).prop_map(|(which, event)| Happening::Haunt(which, event)),
        8 => (any::<Index>(), select(actions)).prop_map(|(which, action)| Happening::Ask(which, action)),
        6 => proof.prop_map(Happening::Prove),
        1 => mostly().prop_map(Happening::Erase),
        2 => select(inputs).prop_map(Happening::Board),
        3 => rare,
        2 => select(vec![1, 10, 100, 249, 1_000]).prop_map(Happening::Pace),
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
        world.step_time = Duration::from_millis(20);
        PAST.into_iter().for_each(|id| world.find(id));
        for happening in happenings {
            world.undergo(happening, &mut writers);
            world.assert_pool_is_sound();
            world.assert_nothing_waits_in_vain();
        }
        (world, writers)
    }

    /// Whatever cannot happen at this moment is passed over.
    fn undergo(&mut self, happening: Happening, writers: &mut Writers) -> Option<()> {
        let fresh_id = self.now.to_string();
        match happening {
            Happening::Start => {
                writers.insert(fresh_id.clone(), self.start_saying(&fresh_id, &fresh_id));
            }
            Happening::Ask(which, action) => {
                let ids: Vec<String> = self
                    .board
                    .sessions()
                    .map(|session| session.id().to_string())
                    .collect();
                match (which.get::<String>(&ids), action) {
                    (id, Action::Send { wait, .. }) => {
                        writers.insert(
                            fresh_id.clone(),
                            self.ask(
                                id,
                                Action::Send {
                                    message: fresh_id.into(),
                                    wait,
                                },
                            ),
                        );
                    }
                    (id, action) => {
                        // The user has seen these texts, and drops them.
                        if matches!(action, Action::Withdraw | Action::Close) {
                            let is_it = |known: &&SessionId| {
                                self.board
                                    .get(known)
                                    .is_some_and(|it| it.id().as_str() == id)
                            };
                            let provisional_ids =
                                self.replies.values().flatten().filter(is_it).cloned();
                            self.dropping
                                .extend(provisional_ids.chain([id.as_str().into()]));
                        }
                        self.ask(id, action);
                    }
                }
            }
            Happening::Wait(seconds) => self.pass_in_silence(Duration::from_secs(seconds)),
            Happening::Haunt(which, event) => {
                let ended = (1..self.processes.keys().next()?.0)
                    .map(Generation)
                    .collect::<Vec<_>>();
                let generation = *ended.get(which.index(ended.len().max(1)))?;
                self.step(Input::Tick);
                let (before, now) = (format!("{:?}", self.board), self.clocks());
                let exited = Input::ProcessExited {
                    generation,
                    exit: Exit {
                        status: ExitStatus::Code(0),
                        stderr: String::new(),
                    },
                };
                let effects = [Input::AgentEvent { generation, event }, exited]
                    .map(|input| self.board.step(input, now));
                assert_eq!(
                    (effects, format!("{:?}", self.board)),
                    ([vec![], vec![]], before)
                );
            }
            Happening::Prove(proof) => {
                self.proofs.front()?;
                self.prove(proof);
            }
            Happening::Erase(succeeds) => {
                let (ticket, id) = self.erasures.pop_front()?;
                self.step(Input::EraseFinished {
                    id,
                    ticket,
                    outcome: succeeds.then_some(()).ok_or_else(disk_full),
                });
            }
            Happening::Board(input) => self.step(input),
            Happening::Pace(milliseconds) => self.step_time = Duration::from_millis(milliseconds),
            Happening::Find(which) => self.find(self.begun(which).as_str()),
            Happening::Judge(which) => self.step(Input::VerdictsUpdated(vec![(
                self.begun(which),
                Verdict::from(&Ok(Verified::default())),
            )])),
            Happening::View(which, is_viewed) => self.step(Input::ViewChanged {
                id: self.begun(which),
                is_viewed,
            }),
            Happening::OpenElsewhere(which, activity) => {
                let (session, activity_source) =
                    (self.begun(which), ActivitySource::Reported(activity));
                self.step(Input::ExternalProcessesListed(vec![Holder {
                    agent: "agent".into(),
                    session,
                    pid: Some(7),
                    location: Location::Local,
                    activity_source,
                }]));
            }
            Happening::Depart(which, was_killed) => {
                let session = self
                    .board
                    .sessions()
                    .filter(|session| session.is_external())
                    .nth(which.index(2))?;
                self.step(Input::ExternalProcessExited(ExternalExit {
                    session: session.id().clone(),
                    was_killed,
                    lacks_reply: true,
                }));
            }
            Happening::Name(which) => {
                let generation = self
                    .pick(which)
                    .filter(|generation| !self.processes[generation].ready)?;
                self.step(Input::AgentEvent {
                    generation,
                    event: AgentEvent::IdAssigned(fresh_id.into()),
                });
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
            Happening::Say(which, event) => self.step(Input::AgentEvent {
                generation: self.pick(which)?,
                event,
            }),
            Happening::Clear(which) => {
                self.step(Input::AgentEvent {
                    generation: self.pick(which)?,
                    event: AgentEvent::Cleared(fresh_id.into()),
                });
            }
            Happening::End(which, status) => self.end(self.pick(which)?, status),
        }
        Some(())
    }

    /// One of the sessions that an agent has had. Only those can be found on disk or in a terminal.
    fn begun(&self, which: Index) -> SessionId {
        let sessions = Vec::from_iter(self.board.sessions().filter(|session| !session.is_new()));
        which.get(&sessions).id().clone()
    }

    /// Whatever waits has an effect in flight or a deadline. The engine asks for the deadline some time
    /// after a step, so that must hold later too.
    fn assert_nothing_waits_in_vain(&self) {
        let is_expected_to_act = |process: &Process| {
            !process.ready || process.stopping || process.probes > 0 || process.unaccepted > 0
        };
        let in_flight =
            self.proofs.len() + self.writes.len() + self.erasures.len() + self.bookings.len();
        if in_flight > 0 || self.processes.values().any(is_expected_to_act) {
            return;
        }
        let pool = self.board.pool_usage();
        for delay in [Duration::ZERO, BETWEEN_STARTS, 2 * BETWEEN_STARTS] {
            let later = Now {
                wall: self.now + delay,
                awake: self.awake + delay,
            };
            let deadline = self.board.deadline(later);
            for session in self.board.sessions() {
                match session.phase() {
                    None => {}
                    Some(Phase::Queued) if pool.used >= pool.cap => {}
                    Some(_) => assert!(
                        deadline.is_some_and(|at| at <= self.awake + BETWEEN_STARTS),
                        "{session:#?}"
                    ),
                }
            }
            let has_waiting_callers = (self.replies.len() as u64) < self.callers;
            assert!(
                !has_waiting_callers || deadline.is_some(),
                "{:#?}",
                self.board
            );
        }
    }

    fn pick(&self, which: Index) -> Option<Generation> {
        self.processes
            .keys()
            .nth(which.index(self.processes.len().max(1)))
            .copied()
    }

    fn assert_pool_is_sound(&self) {
        let hosts: BTreeSet<_> = self
            .processes
            .keys()
            .map(|&it| self.board.session_of_process(it).unwrap())
            .collect();
        assert_eq!(
            hosts.len(),
            self.processes.len(),
            "a session has two processes"
        );
        assert_eq!(self.board.pool_usage().used, self.processes.len());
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
    fn every_caller_is_answered_once_the_agents_finish(happenings in prop::collection::vec(happening(true), 0..120)) {
        let (mut world, _) = World::after(happenings);
        world.step(Input::ExternalProcessesListed(Vec::new()));

        // A failed park is tried again within ten minutes.
        for _ in 0..30 {
            world.settle();
            if world.replies.len() as u64 == world.callers {
                break;
            }
            for generation in Vec::from_iter(world.processes.keys().copied()) {
                for event in [AgentEvent::PromptWithdrawn { prompt: "p".into() }, QUIET] {
                    world.step(Input::AgentEvent { generation, event });
                }
            }
            world.pass(Duration::from_mins(1));
        }

        prop_assert_eq!(world.replies.len() as u64, world.callers);
    }

    #[test]
    fn each_message_is_sent_once_or_given_back(happenings in prop::collection::vec(happening(false), 0..120)) {
        let (mut world, writers) = World::after(happenings);
        world.step(Input::Quit);
        world.settle();
        for (text, caller) in writers {
            let sent = world.sent.iter().filter(|sent| **sent == text).count();
            let offered_again = world.offered_again.iter().filter(|offered| **offered == text).count();
            let is_stored = world.store.values().any(|record| record.queued.iter().any(|it| it.text == text)) || world.ever_unsent.contains(&text);
            let is_given_back = world.replies[&caller].as_ref().map_or(true, |id| is_stored || world.dropping.contains(id));
            prop_assert!((1..=1 + offered_again).contains(&sent) || (sent == 0 && is_given_back), "{text} was sent {sent} times");
        }
    }

    #[test]
    fn a_restart_finds_each_session_where_it_was(happenings in prop::collection::vec(happening(false), 0..120)) {
        let (mut world, _) = World::after(happenings);
        world.settle();
        for session in world.board.sessions() {
            prop_assert!(matches!(session.phase(), None | Some(Phase::Queued)), "{:?}", session);
            let stored = world.store.contains_key(session.id()).then(|| world.stored_state(session.id().as_str()));
            if session.is_external() {
                continue;
            }
            let expected = if session.state() == State::Closed { State::Closed } else { State::Parked };
            prop_assert_eq!(stored.unwrap_or(State::Closed), expected, "{:?}", session);
        }
    }
}
