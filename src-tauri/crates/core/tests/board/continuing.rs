//! Continuing a turn that was interrupted or has failed.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, ExitStatus};
use smoor_core::board::{Action, CONTINUE_MESSAGE, Input};
use smoor_core::session::{Activity, AttentionKind, ExternalExit, Facts, State};
use smoor_core::{Refusal, RefusalCode};

use crate::world::{IDLE, OPEN_ELSEWHERE, World, conversation, send, summary};

const CONTINUE: Action = Action::Continue { wait: false };

impl World {
    fn end_turn_with(&mut self, event: AgentEvent) {
        self.agent_reports("s", event);
        self.agent_reports("s", IDLE);
        self.settle();
    }

    fn with_failed_turn() -> Self {
        let mut world = Self::with(State::Live);
        world.end_turn_with(AgentEvent::TurnFailed("overloaded".into()));
        world
    }

    fn crash(&mut self) {
        self.end(self.generation("s"), ExitStatus::Signal(9));
        self.settle();
    }
}

#[test]
fn a_turn_that_was_cut_short_can_be_continued_after_a_restart_and_nags_unless_the_user_did_it() {
    type Ending = fn(&mut World);
    let stopped = Some(AttentionKind::Stopped);
    let endings: [(Ending, _); 7] = [
        (
            |world| world.end_turn_with(AgentEvent::TurnFailed("no".into())),
            stopped,
        ),
        (
            |world| world.end_turn_with(AgentEvent::LimitReached("no".into())),
            stopped,
        ),
        (World::crash, stopped),
        (|world| world.step(Input::Quit), stopped),
        // Smoor is killed.
        (|_| (), stopped),
        (
            |world| {
                world.ask("s", Action::Interrupt);
                world.agent_reports("s", IDLE);
            },
            None,
        ),
        (|world| _ = world.ask("s", Action::Close), None),
    ];
    for (index, (end, kind)) in endings.into_iter().enumerate() {
        let mut world = World::with(State::Live);
        end(&mut world);
        world.settle();

        let mut world = world.restarted(4);
        let card = world.session("s");
        assert_eq!(
            (card.can_continue(), card.attention_kind()),
            (true, kind),
            "{index}"
        );
        world.perform("s", Action::Acknowledge).unwrap();
        world.perform("s", CONTINUE).unwrap();
        assert_eq!(world.sent, [CONTINUE_MESSAGE]);

        world.agent_reports("s", IDLE);
        assert!(!world.session("s").can_continue());
    }
}

#[test]
fn a_turn_that_runs_has_finished_or_was_blocked_by_a_hook_cannot_be_continued() {
    let mut blocked = World::with(State::Live);
    blocked.end_turn_with(AgentEvent::TurnBlocked("no".into()));
    let mut interrupted_too_late = World::with(State::Live);
    interrupted_too_late.ask("s", Action::Interrupt);
    interrupted_too_late.end_turn_with(AgentEvent::TurnCompleted);

    let plain = [State::Live, State::Idle, State::Parked, State::Closed].map(World::with);
    for mut world in plain.into_iter().chain([blocked, interrupted_too_late]) {
        assert!(!world.session("s").can_continue());
        let reply = world.perform("s", CONTINUE);
        assert_eq!(reply, Err(Refusal::NothingToContinue));
        assert_eq!(world.sent, ["first"]);
        assert_eq!(world.session("s").refusal(), None);
    }
}

#[test]
fn a_double_click_sends_one_message_in_every_state() {
    for action in [Action::Acknowledge, Action::Park, Action::Close] {
        let mut world = World::with_failed_turn();
        world.perform("s", action).unwrap();

        let callers = [world.ask("s", CONTINUE), world.ask("s", CONTINUE)];
        world.settle();

        assert_eq!(
            callers.map(|caller| world.reply(caller).unwrap()),
            [Ok(()), Err(Refusal::NothingToContinue)]
        );
        assert_eq!(world.sent, ["first", CONTINUE_MESSAGE]);
    }
}

#[test]
fn continuing_needs_the_proof_the_budget_and_a_slot_that_any_message_needs() {
    let mut world = World::with_failed_turn();
    world.perform("s", Action::Close).unwrap();

    let caller = world.ask("s", CONTINUE);
    let refusal = Refusal::FolderMissing { path: None };
    world.prove(Err(refusal.clone()));
    assert_eq!(world.reply(caller), Some(Err(refusal)));
    assert_eq!(world.state("s"), State::Closed);

    world.set_budgets("off", "1");
    world.step(Input::SpendIsCurrent(false));
    let refusal = world.perform("s", CONTINUE).unwrap_err();
    assert_eq!(refusal.code(), RefusalCode::BudgetUnknown);

    let mut world = world.restarted(1);

    world.start("other");
    world.settle();
    world.perform("s", CONTINUE).unwrap();
    let card = world.session("s");
    assert_eq!(
        (card.state(), card.queue_position(), card.can_continue()),
        (State::Parked, Some(1), false)
    );
    world.agent_reports("other", IDLE);
    world.settle();
    assert_eq!(world.sent, ["first", CONTINUE_MESSAGE]);
}

#[test]
fn a_message_that_never_reached_the_model_must_be_dealt_with_first() {
    let mut world = World::with(State::Live);
    world.perform("s", send("unread")).unwrap();
    world.agent_reports("s", AgentEvent::UnsavedMessages(vec!["unread".into()]));
    world.crash();
    assert_eq!(world.perform("s", CONTINUE), Err(Refusal::MessageNotSent));

    world.perform("s", Action::Withdraw).unwrap();
    assert_eq!(world.perform("s", CONTINUE), Ok(()));
}

#[test]
fn a_session_that_was_used_elsewhere_since_is_not_continued() {
    let mut opened = World::with_failed_turn();
    opened.perform("s", Action::Park).unwrap();
    opened.open_externally("s", Activity::Idle);
    assert_eq!(opened.perform("s", CONTINUE), Err(OPEN_ELSEWHERE));
    opened.step(Input::ExternalProcessesListed(Vec::new()));
    assert!(!opened.session("s").can_continue());

    let mut unobserved = World::with_failed_turn();
    unobserved.perform("s", Action::Park).unwrap();
    for (seconds, can_continue) in [(1, true), (3_600, false)] {
        let facts = Facts {
            last_activity: Some(unobserved.now + Duration::from_secs(seconds)),
            ..conversation()
        };
        unobserved.scan(summary("s", facts));
        assert_eq!(unobserved.session("s").can_continue(), can_continue);
    }
}

#[test]
fn a_turn_that_a_kill_cut_short_is_not_continued_once_it_has_been_finished_elsewhere() {
    let minute = Duration::from_secs(60);
    let mut world = World::with(State::Idle);
    let earlier_answer = world.now + minute;
    world.pass(2 * minute);
    world.perform("s", send("more")).unwrap();
    world.settle();
    let later_answer = world.now + minute;

    let mut world = world.restarted(4);
    for (answered_at, is_unfinished) in [(earlier_answer, true), (later_answer, false)] {
        let facts = Facts {
            last_activity: Some(later_answer),
            answered_at: Some(answered_at),
            ..conversation()
        };
        world.scan(summary("s", facts));
        let card = world.session("s");
        assert_eq!(card.can_continue(), is_unfinished);
        assert_eq!(
            card.attention_kind() == Some(AttentionKind::Stopped),
            is_unfinished
        );
    }
}

#[test]
fn a_terminal_that_was_killed_in_mid_turn_can_be_continued() {
    for lacks_reply in [true, false] {
        let mut world = World::new(1);
        world.find("s");
        world.open_externally("s", Activity::Busy);
        world.step(Input::ExternalProcessExited(ExternalExit {
            session: "s".into(),
            was_killed: true,
            lacks_reply,
        }));
        assert_eq!(world.session("s").can_continue(), lacks_reply);
    }
}
