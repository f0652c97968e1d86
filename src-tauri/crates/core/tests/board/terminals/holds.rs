//! What keeps a terminal from being parked, and what Smoor cannot do in some terminals.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, Answer};
use smoor_core::board::{Action, BulkAction, Input, Limits};
use smoor_core::session::{Hold, MissingFeature, ParkCause, Phase, State, WaitsFor};
use smoor_core::{Refusal, RefusalCode, Verified};

use super::{LONG_IDLE, PAUSE, dialog};
use crate::world::{World, send};

fn lacks(feature: MissingFeature) -> AgentEvent {
    AgentEvent::FeaturesOff(vec![feature])
}

#[test]
fn a_hold_prevents_every_park_until_it_ends() {
    for hold in [Hold::UnsentDraft, Hold::UsageLimitWait] {
        let mut world = World::with_terminal(1);
        world.agent_reports("s", AgentEvent::Holds(vec![hold]));
        world.start("next");
        world.pass(LONG_IDLE);
        assert_eq!(
            world.perform("s", Action::Park),
            Err(Refusal::WouldLose(hold))
        );
        assert_eq!(
            (world.state("s"), world.session("s").holds()),
            (State::Idle, &[hold][..])
        );

        world.agent_reports("s", AgentEvent::Holds(Vec::new()));
        world.settle();
        assert_eq!(
            (world.state("s"), world.state("next")),
            (State::Parked, State::Live)
        );
    }
}

#[test]
fn a_hold_that_is_reported_during_a_park_calls_it_off() {
    let steps: [fn(&mut World); 2] = [
        |world| _ = world.advance(world.generation("s")),
        |world| world.prove(Ok(Verified::default())),
    ];
    for taken in 0..=steps.len() {
        let mut world = World::with_terminal(1);
        world.start("next");
        for step in &steps[..taken] {
            step(&mut world);
        }
        world.agent_reports("s", AgentEvent::Holds(vec![Hold::UnsentDraft]));
        world.settle();
        assert_eq!(
            (world.state("s"), world.session("next").phase()),
            (State::Idle, Some(Phase::Queued))
        );
    }
}

#[test]
fn a_terminal_that_may_hide_work_is_parked_only_when_the_user_names_it() {
    for feature in [MissingFeature::Drafts, MissingFeature::BackgroundWork] {
        let mut world = World::with_terminal(1);
        world.agent_reports("s", lacks(feature));
        world.start("next");
        world.ask_many(BulkAction::ParkIdle);
        world.pass(LONG_IDLE);
        assert_eq!(
            (world.state("s"), world.session("s").features_off()),
            (State::Idle, &[feature][..])
        );

        world.perform("s", Action::Park).unwrap();
        assert_eq!(world.park_cause("s"), Some(ParkCause::User));
    }
}

#[test]
fn a_message_for_a_terminal_that_takes_none_is_refused_or_kept() {
    let mut world = World::with_terminal(1);
    world.agent_reports("s", lacks(MissingFeature::Messages));
    for action in [send("refused"), Action::Interrupt] {
        assert_eq!(world.refusal_code("s", action), RefusalCode::TerminalOnly);
    }

    // A parked session's next process may take messages, so this one is queued.
    world.start("busy");
    world.settle();
    world.perform("s", send("kept")).unwrap();
    world.pass(PAUSE);
    world.step(Input::LimitsChanged(Limits::default()));
    world.prove(Ok(Verified::default()));
    world.agent_reports("s", lacks(MissingFeature::Messages));
    world.settle();

    let queued = world.session("s").queued_messages();
    let queued: Vec<_> = queued
        .map(|queued| (queued.text, queued.waits_for))
        .collect();
    assert_eq!(queued, [("kept".to_owned(), WaitsFor::Confirmation)]);
    assert_eq!(world.sent, ["first"]);
}

#[test]
fn a_dialog_of_the_terminal_cannot_be_answered_from_the_board() {
    let mut world = World::with_terminal(1);
    world.agent_reports("s", dialog("p"));
    for answer in [Answer::Allow, Answer::Deny] {
        let action = Action::Answer {
            prompt: None,
            answer,
            wait: false,
        };
        assert_eq!(world.perform("s", action), Err(Refusal::AnswerInTerminal));
    }
    assert_eq!(
        (
            world.session("s").prompts().len(),
            world.process("s").commands.len()
        ),
        (1, 0)
    );
}
