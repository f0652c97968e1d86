//! Property tests of the board's invariants, over random sequences of inputs and outcomes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Choice, Exit, ExitStatus};
use smoor_core::board::{
    Action, BulkAction, Caller, Consent, Generation, Input, Limits, NewSession, Now,
    ReleaseOptions, RestoreOptions,
};
use smoor_core::budget::{BudgetLevel, Budgets};
use smoor_core::session::{
    Activity, ExternalExit, Hold, Interface, MissingFeature, Phase, Preference, Preferences, State,
};
use smoor_core::warm::{BillingTerms, PingOutcome, WarmMode, WarmPolicy};
use smoor_core::{BackgroundVerdict, Money, Refusal, SessionId, Verified};

use crate::terminals::{dialog, new_terminal};
use crate::world::{
    IDLE, OPEN_ELSEWHERE, Process, World, asked, billed, disk_full, missing, restore, send, set,
    summary,
};

const CAP: usize = 2;
const BETWEEN_STARTS: Duration = Duration::from_millis(250);
const PAST: [&str; 3] = ["a", "b", "c"];

#[derive(Debug, Clone)]
enum Occurrence {
    Start,
    StartTerminal {
        has_message: bool,
        replies_at_once: bool,
    },
    Type(Index),
    /// A process resumes another session, which the second index picks.
    Switch(Index, Index),
    Ask(Index, Action),
    AskMany(BulkAction),
    /// A step of a generated scenario in which all of the board's pending effects succeed. Without
    /// this step, few scenarios would get as far as a full pool.
    Settle,
    /// A scan finds that a session has spent more than any budget.
    Overspend(Index),
    Prove(Result<Verified, Refusal>),
    Erase(bool),
    /// A step of a generated scenario that gives the board an input which concerns no single
    /// session.
    Board(Input),
    Find(Index),
    Verdict(Index),
    View(Index, bool),
    OpenElsewhere(Index, Activity),
    ExternalExit(Index, bool),
    Name(Index),
    /// Sets the simulated time between the following steps of a generated scenario, in
    /// milliseconds.
    Pace(u64),
    Write(bool),
    Book(bool),
    Advance(Index),
    Say(Index, AgentEvent),
    Clear(Index),
    End(Index, ExitStatus),
    /// An event from a process that has already ended.
    LateEvent(Index, AgentEvent),
    Wait(u64),
}

fn occurrence(writes_can_fail: bool) -> impl Strategy<Value = Occurrence> {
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
        Action::Wake,
        Action::Wake,
        Action::SetInterface(Interface::Chat),
        Action::SetInterface(Interface::Terminal),
        Action::SetInterface(Interface::Terminal),
        Action::AdoptOnExit(true),
        Action::Interrupt,
        Action::Confirm,
        Action::Withdraw,
        set(Preference::WarmMode(Some(WarmMode::Auto))),
        set(Preference::WarmMode(None)),
        Action::Ping,
        Action::RefreshTasks,
        Action::Forget,
        Action::Acknowledge,
        set(Preference::AllowUnpriced),
        set(Preference::Budget("1".parse().ok())),
        set(Preference::Name(Some("name".into()))),
        Action::StopTask("task".into()),
        set(Preference::Agent(Choice::Model("model".into()))),
        send("text"),
        restore(),
        set(Preference::Pinned(true)),
        set(Preference::Pinned(false)),
        Action::Park,
        Action::Close,
        restore(),
        Action::Restore(RestoreOptions {
            parked: true,
            ..RestoreOptions::default()
        }),
        Action::ReleaseToTerminal(ReleaseOptions {
            folder: None,
            home: None,
            consent: Consent::default(),
        }),
    ];
    let events = vec![
        IDLE,
        IDLE,
        IDLE,
        billed(1),
        billed(2),
        AgentEvent::Busy,
        asked("p"),
        AgentEvent::Idle { background: 1 },
        AgentEvent::Probed { has_work: true },
        AgentEvent::ChoiceApplied(Choice::Model("model".into())),
        AgentEvent::ReplyMarker(vec!["reply".into()]),
        AgentEvent::TurnFailed("failed".into()),
        AgentEvent::TurnCompleted,
        dialog("p"),
        AgentEvent::PromptWithdrawn { prompt: "p".into() },
        AgentEvent::Holds(vec![Hold::UnsentDraft]),
        AgentEvent::Holds(Vec::new()),
        AgentEvent::FeaturesOff(vec![MissingFeature::Messages, MissingFeature::Drafts]),
        AgentEvent::ChoiceNeedsRestart(Choice::Model("model".into())),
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
        Input::LimitsChanged(Limits {
            max_processes: CAP,
            park_after: Some(Duration::from_secs(10)),
            close_after: Some(Duration::from_mins(1)),
            warm: WarmPolicy {
                mode: WarmMode::Auto,
                ..WarmPolicy::default()
            },
            ..Limits::default()
        }),
        Input::SpentToday(Money(0)),
        Input::SpentToday(Money(u64::MAX.into())),
        Input::SpendIsCurrent(true),
        Input::SpendIsCurrent(false),
        Input::PricesChanged(BillingTerms::default()),
        Input::ExternalProcessesListed(Vec::new()),
    ];
    let proof = prop_oneof![
        8 => Just(Ok(Verified::default())),
        1 => Just(Err(OPEN_ELSEWHERE)),
        1 => Just(Err(missing())),
    ];
    let activities = vec![Activity::Busy, Activity::Idle];
    let rare = prop_oneof![
        any::<Index>().prop_map(Occurrence::Find),
        any::<Index>().prop_map(Occurrence::Verdict),
        any::<Index>().prop_map(Occurrence::Type),
        any::<(Index, Index)>().prop_map(|(which, target)| Occurrence::Switch(which, target)),
        any::<Index>().prop_map(Occurrence::Overspend),
        select(vec![BulkAction::ParkIdle, BulkAction::RestoreLost]).prop_map(Occurrence::AskMany),
        any::<Index>().prop_map(Occurrence::Name),
        any::<(Index, bool)>().prop_map(|(which, is_viewed)| Occurrence::View(which, is_viewed)),
        any::<(Index, bool)>()
            .prop_map(|(which, was_killed)| Occurrence::ExternalExit(which, was_killed)),
        (any::<Index>(), select(activities))
            .prop_map(|(which, activity)| Occurrence::OpenElsewhere(which, activity)),
    ];
    let mostly = || prop::bool::weighted(0.85);
    prop_oneof![
        2 => Just(Occurrence::Start),
        2 => any::<(bool, bool)>().prop_map(|(has_message, replies_at_once)| {
            Occurrence::StartTerminal { has_message, replies_at_once }
        }),
        4 => Just(Occurrence::Settle),
        2 => select(vec![3, 15, 70, 270, 2_000]).prop_map(Occurrence::Wait),
        1 => (any::<Index>(), select(events.clone()))
            .prop_map(|(which, event)| Occurrence::LateEvent(which, event)),
        8 => (any::<Index>(), select(actions))
            .prop_map(|(which, action)| Occurrence::Ask(which, action)),
        6 => proof.prop_map(Occurrence::Prove),
        1 => mostly().prop_map(Occurrence::Erase),
        2 => select(inputs).prop_map(Occurrence::Board),
        5 => rare,
        2 => select(vec![1, 10, 100, 249, 1_000]).prop_map(Occurrence::Pace),
        6 => mostly().prop_map(move |succeeds| Occurrence::Write(succeeds || !writes_can_fail)),
        2 => mostly().prop_map(Occurrence::Book),
        8 => any::<Index>().prop_map(Occurrence::Advance),
        4 => (any::<Index>(), select(events))
            .prop_map(|(which, event)| Occurrence::Say(which, event)),
        1 => any::<Index>().prop_map(Occurrence::Clear),
        1 => (any::<Index>(), select(statuses))
            .prop_map(|(which, status)| Occurrence::End(which, status)),
    ]
}

/// What the simulated user and terminals have done during one run of Smoor, for checking the
/// board's invariants against.
#[derive(Default)]
struct Journal {
    /// The sender of each message, by the message's text.
    senders: BTreeMap<String, Caller>,
    /// The requests that drop a session's stored messages if they succeed.
    drops: Vec<Caller>,
    /// The user's requests to close a session. A close discards messages only if it removes a
    /// session that never started.
    closes: Vec<Caller>,
    /// A map from each session's provisional id to the id that its agent has assigned.
    assigned_ids: BTreeMap<SessionId, SessionId>,
    /// The session that a terminal has open.
    open_externally: Option<SessionId>,
}

impl Journal {
    fn final_id<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        self.assigned_ids
            .get(id)
            .map_or(id, |next| self.final_id(next))
    }

    /// Whether the user dropped a stored message on purpose: by a request that came after the
    /// message, went to the same session, and succeeded.
    fn was_dropped(&self, world: &World, sender: Caller, session: &SessionId) -> bool {
        let is_removed = world.board.get(session).is_none();
        let closes = self.closes.iter().filter(|_| is_removed);
        self.drops.iter().chain(closes).any(|caller| {
            let target = world.replies[caller].as_ref();
            *caller > sender && target.is_ok_and(|id| self.final_id(id) == self.final_id(session))
        })
    }
}

impl World {
    fn after(occurrences: Vec<Occurrence>) -> (Self, Journal) {
        let mut world = Self::new(CAP);
        let journal = world.live_through(occurrences);
        (world, journal)
    }

    /// Plays a generated scenario event by event, and checks the board's invariants after every
    /// step.
    fn live_through(&mut self, occurrences: Vec<Occurrence>) -> Journal {
        let mut journal = Journal::default();
        self.step_time = Duration::from_millis(20);
        for id in PAST {
            self.find(id);
        }
        for occurrence in occurrences {
            let (was_blocked, sent) = (self.is_spending_blocked(), self.sent.len());
            let shared = self.shared_process(&journal);

            self.undergo(occurrence, &mut journal);

            if was_blocked && self.is_spending_blocked() {
                assert_eq!(self.sent.len(), sent, "a message was sent despite a budget");
            }
            if let Some((before, after)) = shared.zip(self.shared_process(&journal))
                && before.0 == after.0
            {
                assert_eq!(
                    before, after,
                    "a session that a terminal has open got a message"
                );
            }
            self.assert_pool_is_sound();
            self.assert_nothing_waits_in_vain();
        }
        journal
    }

    fn is_spending_blocked(&self) -> bool {
        let day = self.board.day_budget();
        self.board.limits().budgets.are_unknown
            || day.is_some_and(|spend| spend.level() == BudgetLevel::Over)
    }

    /// Returns Smoor's own process for the session that a terminal also has open, with the number
    /// of messages that the process has been sent.
    fn shared_process(&self, journal: &Journal) -> Option<(Generation, usize)> {
        let id = journal.open_externally.as_ref()?;
        let (generation, process) = self
            .processes
            .iter()
            .find(|(generation, _)| self.board.session_of_process(**generation) == Some(id))?;
        let is_message = |command: &&AgentCommand| matches!(command, AgentCommand::Send(_));
        Some((
            *generation,
            process.commands.iter().filter(is_message).count(),
        ))
    }

    /// Applies one event of a generated scenario, or returns `None` if the event cannot happen at
    /// this moment.
    fn undergo(&mut self, occurrence: Occurrence, journal: &mut Journal) -> Option<()> {
        let fresh_id = self.now.to_string();
        match occurrence {
            Occurrence::Start => {
                let caller = self.start_saying(&fresh_id, &fresh_id);
                journal.senders.insert(fresh_id, caller);
            }
            Occurrence::StartTerminal {
                has_message,
                replies_at_once,
            } => {
                let caller = self.start_as(NewSession {
                    message: has_message.then(|| fresh_id.clone().into()),
                    replies_at_once,
                    ..new_terminal(&fresh_id)
                });
                if has_message {
                    journal.senders.insert(fresh_id, caller);
                }
            }
            Occurrence::Type(which) => {
                let id = self.board.session_of_process(self.pick(which)?)?.clone();
                self.step(Input::TerminalTyped { id });
            }
            Occurrence::Switch(which, target) => {
                let (generation, target) = (self.pick(which)?, self.begun(target));
                let event = AgentEvent::Switched(target.clone());
                self.step(Input::AgentEvent { generation, event });
                assert!(
                    self.processes[&generation].stopping
                        || self.board.session_of_process(generation) == Some(&target),
                    "a process runs a conversation that the board does not know it has"
                );
            }
            Occurrence::Ask(which, mut action) => {
                let sessions: Vec<_> = self.board.sessions().collect();
                let id = which.get(&sessions).id().clone();
                if let Action::Send { message, .. } = &mut action {
                    *message = fresh_id.clone().into();
                }
                let caller = self.ask(id.as_str(), action.clone());
                match action {
                    Action::Send { .. } => _ = journal.senders.insert(fresh_id, caller),
                    Action::Withdraw | Action::Forget => journal.drops.push(caller),
                    Action::Close => journal.closes.push(caller),
                    _ => {}
                }
            }
            Occurrence::Settle => self.settle(),
            Occurrence::AskMany(action) => _ = self.ask_many(action),
            Occurrence::Overspend(which) => {
                let id = self.begun(which);
                let mut summary = summary(id.as_str(), self.session(id.as_str()).facts().clone());
                summary.spend.priced = Money(u64::MAX.into());
                self.scan(summary);
            }
            Occurrence::Wait(seconds) => self.pass_in_silence(Duration::from_secs(seconds)),
            Occurrence::LateEvent(which, event) => {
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
            Occurrence::Prove(proof) => {
                self.proofs.front()?;
                self.prove(proof);
            }
            Occurrence::Erase(succeeds) => {
                let (ticket, id) = self.erasures.pop_front()?;
                self.step(Input::EraseFinished {
                    id,
                    ticket,
                    outcome: succeeds.then_some(()).ok_or_else(disk_full),
                });
            }
            Occurrence::Board(input) => {
                if let Input::ExternalProcessesListed(_) = input {
                    journal.open_externally = None;
                }
                self.step(input);
            }
            Occurrence::Pace(milliseconds) => self.step_time = Duration::from_millis(milliseconds),
            Occurrence::Find(which) => self.find(self.begun(which).as_str()),
            Occurrence::Verdict(which) => self.step(Input::VerdictsUpdated(vec![(
                self.begun(which),
                BackgroundVerdict::Proved(Ok(Verified::default())),
            )])),
            Occurrence::View(which, is_viewed) => self.step(Input::ViewChanged {
                id: self.begun(which),
                is_viewed,
            }),
            Occurrence::OpenElsewhere(which, activity) => {
                let id = self.begun(which);
                self.open_externally(id.as_str(), activity);
                journal.open_externally = Some(id);
            }
            Occurrence::ExternalExit(which, was_killed) => {
                let session = self
                    .board
                    .sessions()
                    .filter(|session| session.is_external())
                    .nth(which.index(2))?;
                journal.open_externally = None;
                self.step(Input::ExternalProcessExited(ExternalExit {
                    session: session.id().clone(),
                    was_killed,
                    lacks_reply: true,
                }));
            }
            Occurrence::Name(which) => {
                let generation = self
                    .pick(which)
                    .filter(|generation| !self.processes[generation].ready)?;
                let old_id = self.board.session_of_process(generation)?.clone();
                self.step(Input::AgentEvent {
                    generation,
                    event: AgentEvent::IdAssigned(fresh_id.into()),
                });
                let new_id = self.board.session_of_process(generation)?.clone();
                if new_id != old_id {
                    journal.assigned_ids.insert(old_id, new_id);
                }
            }
            Occurrence::Write(succeeds) => {
                self.writes.front()?;
                self.write(succeeds.then_some(()).ok_or_else(disk_full));
            }
            Occurrence::Book(succeeds) => {
                self.bookings.front()?;
                self.book(succeeds.then_some(()).ok_or_else(disk_full));
            }
            Occurrence::Advance(which) => drop(self.advance(self.pick(which)?)),
            Occurrence::Say(which, event) => self.step(Input::AgentEvent {
                generation: self.pick(which)?,
                event,
            }),
            Occurrence::Clear(which) => {
                self.step(Input::AgentEvent {
                    generation: self.pick(which)?,
                    event: AgentEvent::Cleared(fresh_id.into()),
                });
            }
            Occurrence::End(which, status) => self.end(self.pick(which)?, status),
        }
        Some(())
    }

    /// Picks a session that an agent has run, because only such a session can be found on disk or
    /// in a terminal.
    fn begun(&self, which: Index) -> SessionId {
        let sessions = self
            .board
            .sessions()
            .filter(|session| !session.is_new())
            .collect::<Vec<_>>();
        which.get(&sessions).id().clone()
    }

    /// Checks that everything that waits on the board, such as a request or a state change, has an
    /// effect in flight or a deadline. The engine asks for the deadline some time after a step, so
    /// the check is repeated for later times.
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
            let has_waiting_callers = !self.has_answered_everyone();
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
            .map(|&generation| self.board.session_of_process(generation).unwrap())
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

fn occurrences(writes_can_fail: bool) -> impl Strategy<Value = Vec<Occurrence>> {
    prop::collection::vec(occurrence(writes_can_fail), 0..120)
}

fn count(texts: &[String], text: &str) -> usize {
    texts.iter().filter(|other| *other == text).count()
}

fn quit(world: &mut World) {
    world.step(Input::Quit);
    world.settle();
    assert!(world.board.has_quit() && world.processes.is_empty());
    assert!(world.has_answered_everyone());
}

fn let_agents_finish(world: &mut World) {
    world.step(Input::ExternalProcessesListed(Vec::new()));
    // A failed park is tried again within ten minutes.
    for _ in 0..30 {
        world.settle();
        if world.has_answered_everyone() {
            return;
        }
        let generations: Vec<_> = world.processes.keys().copied().collect();
        for generation in generations {
            for event in [
                AgentEvent::PromptWithdrawn { prompt: "p".into() },
                AgentEvent::Holds(Vec::new()),
                AgentEvent::FeaturesOff(Vec::new()),
                IDLE,
            ] {
                world.step(Input::AgentEvent { generation, event });
            }
        }
        world.pass(Duration::from_mins(1));
    }
}

/// Checks that each of the user's messages was sent once, was refused, is still in the store, or
/// was discarded on purpose.
fn assert_no_message_is_lost_or_repeated(world: &World, journal: &Journal) {
    for (text, &sender) in &journal.senders {
        let sent = count(&world.sent, text);
        assert!(
            sent <= 1 + count(&world.offered_again, text),
            "{text} was sent {sent} times"
        );
        let (0, Ok(session)) = (sent, &world.replies[&sender]) else {
            continue;
        };
        let is_stored = world.store.values().any(|record| {
            let mut stored = record.unsent.iter().chain(&record.queued);
            stored.any(|message| message.text == *text)
        });
        assert!(
            is_stored || journal.was_dropped(world, sender, session),
            "{text} was lost"
        );
    }
}

/// Checks that a board which is rebuilt from the store has each session's state, preferences and
/// messages.
fn assert_sessions_survive(before: &World, after: &World) {
    for session in before.board.sessions() {
        assert!(
            matches!(session.phase(), None | Some(Phase::Queued)),
            "{session:?}"
        );
        if session.is_discarded() {
            assert!(after.board.get(session.id()).is_none(), "{session:?}");
            continue;
        }
        let Some(restarted) = after.board.get(session.id()) else {
            assert!(
                session.is_external() || session.state() == State::Closed,
                "{session:?}"
            );
            assert_eq!(session.preferences(), &Preferences::default());
            assert_eq!(session.stored_messages(), []);
            continue;
        };
        if !session.is_external() {
            let expected = match session.state() {
                State::Closed => State::Closed,
                _ => State::Parked,
            };
            assert_eq!(restarted.state(), expected, "{session:?}");
        }
        assert_eq!(restarted.preferences(), session.preferences());
        let wanted_interface = session.next_interface().unwrap_or(session.interface());
        assert_eq!(restarted.interface(), wanted_interface);
        assert_eq!(restarted.stored_messages(), session.stored_messages());
    }
    assert_eq!(
        after
            .board
            .sessions()
            .find(|session| before.board.get(session.id()).is_none())
            .map(|session| session.id()),
        None
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_quit_ends_every_process_and_answers_every_caller(occurrences in occurrences(true)) {
        quit(&mut World::after(occurrences).0);
    }

    #[test]
    fn every_caller_is_answered_once_the_agents_finish(occurrences in occurrences(true)) {
        let (mut world, _) = World::after(occurrences);
        let_agents_finish(&mut world);
        prop_assert!(world.has_answered_everyone());
    }

    #[test]
    fn each_message_is_sent_once_or_given_back(occurrences in occurrences(false)) {
        let (mut world, journal) = World::after(occurrences);
        quit(&mut world);
        assert_no_message_is_lost_or_repeated(&world, &journal);
    }

    #[test]
    fn a_restart_finds_each_session_as_it_was_and_repeats_no_message(
        first_run in occurrences(false),
        second_run in prop::collection::vec(occurrence(false), 0..40),
    ) {
        let (mut before, journal) = World::after(first_run);
        before.settle();

        let mut after = before.restarted(CAP);
        assert_sessions_survive(&before, &after);
        after.pass(Duration::from_mins(1));
        prop_assert!(after.processes.is_empty(), "a process was started unasked");

        after.live_through(second_run);
        quit(&mut after);
        for text in journal.senders.keys() {
            let sent = count(&before.sent, text) + count(&after.sent, text);
            let offered = count(&before.offered_again, text) + count(&after.offered_again, text);
            prop_assert!(sent <= 1 + offered, "{text} was sent {sent} times");
        }
    }
}
