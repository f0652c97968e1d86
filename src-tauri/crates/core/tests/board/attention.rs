//! What needed the user is still marked after a restart.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::AgentEvent;
use smoor_core::board::{Action, Input};
use smoor_core::session::{Activity, Attention, State};

use crate::world::{IDLE, World, asked, disk_full};

#[test]
fn a_result_an_error_and_an_interrupted_turn_or_prompt_outlast_a_quit_and_a_kill() {
    let cases = [
        (vec![IDLE], Attention::Finished, None),
        (
            vec![AgentEvent::TurnFailed("overloaded".into()), IDLE],
            Attention::Error,
            Some("overloaded"),
        ),
        (
            vec![AgentEvent::LimitReached("no more".into()), IDLE],
            Attention::Limit,
            Some("no more"),
        ),
        (vec![], Attention::Error, Some("the turn was interrupted")),
        (
            vec![asked("p")],
            Attention::Error,
            Some("waiting for your answer"),
        ),
    ];
    for (events, attention, words) in cases {
        for quits in [true, false] {
            let mut world = World::with(State::Live);
            for event in events.iter() {
                world.agent_reports("s", event.clone());
            }
            if quits {
                world.step(Input::Quit);
            }
            world.settle();

            let mut world = world.restarted(4);
            let card = world.session("s");
            assert_eq!(
                (card.attention().unwrap().0, card.error().is_some()),
                (attention, words.is_some())
            );
            assert!(
                card.error()
                    .unwrap_or_default()
                    .contains(words.unwrap_or_default()),
                "{card:?}"
            );

            world.perform("s", Action::Acknowledge).unwrap();
            assert_eq!(world.restarted(4).session("s").attention(), None);
        }
    }
}

#[test]
fn a_turn_that_finished_in_a_terminal_is_still_marked() {
    let mut world = World::new(1);
    world.find("s");
    world.open_externally("s", Activity::Busy);
    world.open_externally("s", Activity::Idle);
    world.pass(Duration::from_secs(2));

    let mut world = world.restarted(1);
    world.open_externally("s", Activity::Idle);

    assert_eq!(
        world.session("s").attention().unwrap().0,
        Attention::Finished
    );
}

#[test]
fn a_turn_that_the_user_ended_is_not_marked() {
    for action in [Action::Interrupt, Action::Close] {
        let mut world = World::with(State::Live);
        world.ask("s", action);
        world.settle();
        if world.state("s") == State::Live {
            world.agent_reports("s", IDLE);
            world.settle();
        }
        assert_eq!(world.restarted(4).session("s").attention(), None);
    }
}

#[test]
fn a_write_that_failed_is_reported_once_and_tried_again_later() {
    let mut world = World::with(State::Live);
    world.agent_reports("s", IDLE);
    world.write(Err(disk_full()));
    let reported = world.session("s").attention();
    assert_eq!(
        (reported.unwrap().0, world.writes.len()),
        (Attention::Error, 0)
    );

    world.pass_in_silence(Duration::from_secs(31));
    world.write(Err(disk_full()));
    assert_eq!(world.session("s").attention(), reported);

    world.pass(Duration::from_secs(31));
    for world in [&world, &world.restarted(4)] {
        assert_eq!(
            world.session("s").attention().unwrap().0,
            Attention::Finished
        );
    }
}
