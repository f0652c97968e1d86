//! A session whose agent ended before it wrote its transcript.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, ExitStatus, Opening};
use smoor_core::board::{Action, RestoreOptions};
use smoor_core::session::{Queued, State, WaitsFor};
use smoor_core::{Refusal, RefusalCode};

use crate::world::{IDLE, World, missing, send};

fn waiting(world: &World) -> Vec<Queued> {
    world.session("s").queued_messages().collect()
}

fn first_message() -> Vec<Queued> {
    vec![Queued {
        text: "first".into(),
        waits_for: WaitsFor::Confirmation,
    }]
}

#[test]
fn after_a_crash_its_first_message_waits_and_then_starts_it_under_a_new_id() {
    let mut world = World::with(State::Live);
    world.end(world.generation("s"), ExitStatus::Signal(9));
    world.prove(Err(missing()));
    world.settle();
    assert_eq!(
        (world.state("s"), waiting(&world), world.sent.len()),
        (State::Parked, first_message(), 1)
    );

    let mut world = world.restarted(4);
    world.ask("s", Action::Confirm);
    let launch = &world.process("s").launch;
    assert_eq!((launch.opening, launch.needs_new_id), (Opening::New, true));
    world.agent_reports("s", AgentEvent::IdAssigned("second".into()));
    world.agent_reports("second", AgentEvent::IdAssigned("third".into()));
    world.settle();

    assert_eq!(
        (world.session("s").id().as_str(), &world.sent),
        ("third", &vec!["first".to_owned()])
    );
    assert_eq!(world.restarted(4).session("s").id().as_str(), "third");
}

#[test]
fn after_a_kill_of_smoor_only_its_first_message_starts_it_afresh() {
    let cases = [
        ("first", Ok(()), 1, vec![]),
        ("continue", Err(Refusal::NotBegun), 0, first_message()),
    ];
    for (text, reply, sent, left) in cases {
        let mut world = World::with(State::Live).restarted(4);
        let caller = world.ask("s", send(text));
        world.prove(Err(missing()));
        world.settle();
        assert_eq!(
            (world.reply(caller), world.sent.len(), waiting(&world)),
            (Some(reply), sent, left)
        );
    }
}

#[test]
fn a_closed_session_comes_back_with_its_first_message() {
    let mut world = World::with(State::Live);
    world.ask("s", Action::Close);
    world.write(Ok(()));
    world.end(world.generation("s"), ExitStatus::Signal(15));
    world.prove(Err(missing()));

    let caller = world.ask(
        "s",
        Action::Restore(RestoreOptions {
            folder: Some("/other".into()),
            ..RestoreOptions::default()
        }),
    );
    world.prove(Err(missing()));
    world.settle();

    assert_eq!(world.session("s").folder(), Some("/other".as_ref()));

    assert_eq!(
        (world.reply(caller), world.state("s"), waiting(&world)),
        (Some(Ok(())), State::Parked, first_message())
    );
}

#[test]
fn a_session_that_has_replied_or_been_written_is_never_started_blank() {
    let signs: [fn(&mut World); 2] = [
        |world| world.find("s"),
        |world| world.agent_reports("s", AgentEvent::ReplyMarker(vec!["reply".into()])),
    ];
    for sign in signs {
        let mut world = World::with(State::Live);
        sign(&mut world);
        world.agent_reports("s", IDLE);
        world.settle();

        let mut world = world.restarted(4);
        let caller = world.ask("s", send("more"));
        world.prove(Err(missing()));

        assert_eq!(
            (
                world.reply(caller).unwrap().unwrap_err().code(),
                world.processes.len()
            ),
            (RefusalCode::Missing, 0)
        );
    }
}
