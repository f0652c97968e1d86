//! Switching a session between chat and the terminal.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, ExitStatus, Opening};
use smoor_core::board::Action;
use smoor_core::session::Interface::{self, Chat, Terminal};
use smoor_core::session::{Activity, Hold, Phase, State};
use smoor_core::{Refusal, Verified};

use super::{PAUSE, TO_CHAT, TO_TERMINAL};
use crate::world::{IDLE, OPEN_ELSEWHERE, World, disk_full, send};

impl World {
    fn interfaces(&self) -> (Interface, Option<Interface>) {
        (
            self.session("s").interface(),
            self.session("s").next_interface(),
        )
    }
}

#[test]
fn a_switch_proves_and_stops_the_old_process_and_then_starts_the_new_one_in_its_slot() {
    let mut world = World::with_terminal(1);
    let old = world.generation("s");
    let caller = world.ask("s", TO_CHAT);
    world.start("rival");
    world.advance(old);
    assert!(!world.process("s").stopping);
    world.prove(Ok(Verified::default()));
    while !world.writes.is_empty() {
        world.write(Ok(()));
    }
    assert!(world.process("s").stopping && world.proofs.is_empty());
    assert_eq!(world.interfaces(), (Terminal, Some(Chat)));

    world.end(old, ExitStatus::Signal(15));
    assert!(world.processes.is_empty());
    world.prove(Ok(Verified::default()));
    let launch = &world.process("s").launch;
    assert_eq!(
        (launch.interface, launch.opening),
        (
            Chat,
            Opening::Resume {
                may_start_work: false
            }
        )
    );
    assert_eq!(
        (world.reply(caller), world.ended_terminals.len()),
        (None, 1)
    );
    world.settle();
    assert_eq!(
        (world.reply(caller), world.interfaces()),
        (Some(Ok(())), (Chat, None))
    );
}

#[test]
fn a_switch_waits_for_the_turn_for_background_work_for_holds_and_for_typing() {
    let mut world = World::with_terminal(1);
    let old = world.generation("s");
    world.agent_reports("s", AgentEvent::Busy);
    world.perform("s", TO_CHAT).unwrap();
    for event in [
        AgentEvent::Idle { background: 1 },
        AgentEvent::Holds(vec![Hold::UnsentDraft]),
        IDLE,
    ] {
        world.agent_reports("s", event);
        world.pass(Duration::from_mins(1));
    }
    world.type_in("s");
    world.agent_reports("s", AgentEvent::Holds(Vec::new()));
    world.settle();
    assert_eq!(
        (world.generation("s"), world.interfaces()),
        (old, (Terminal, Some(Chat)))
    );

    world.pass(PAUSE);
    assert_eq!(
        (world.state("s"), world.interfaces()),
        (State::Idle, (Chat, None))
    );
}

#[test]
fn a_pending_switch_can_be_cancelled_and_otherwise_outlasts_a_restart() {
    let mut world = World::with(State::Live);
    let old = world.generation("s");
    world.perform("s", TO_TERMINAL).unwrap();
    assert_eq!(world.restarted(1).interfaces(), (Terminal, None));

    world.perform("s", TO_CHAT).unwrap();
    world.agent_reports("s", IDLE);
    world.pass(PAUSE);
    assert_eq!(
        (world.generation("s"), world.interfaces()),
        (old, (Chat, None))
    );
}

#[test]
fn a_message_that_is_sent_during_a_switch_reaches_the_new_process_once() {
    let mut world = World::with(State::Idle);
    world.ask("s", TO_TERMINAL);
    world.perform("s", send("meanwhile")).unwrap();
    let process = world.process("s");
    assert_eq!(
        (process.launch.interface, process.commands.len()),
        (Terminal, 1)
    );
    assert_eq!(world.sent, ["first", "meanwhile"]);
}

#[test]
fn a_turn_that_begins_during_a_switch_leaves_the_switch_pending() {
    let mut world = World::with(State::Idle);
    let caller = world.ask("s", TO_TERMINAL);
    world.advance(world.generation("s"));
    world.agent_reports("s", AgentEvent::Busy);
    world.settle();
    assert_eq!(
        (world.reply(caller), world.interfaces()),
        (Some(Ok(())), (Chat, Some(Terminal)))
    );
}

#[test]
fn a_switch_that_fails_its_proof_keeps_the_old_process() {
    // A caller that is refused has changed nothing. A pending switch is tried again.
    for is_pending in [false, true] {
        let mut world = World::with(if is_pending { State::Live } else { State::Idle });
        let caller = world.ask("s", TO_TERMINAL);
        world.agent_reports("s", IDLE);
        world.advance(world.generation("s"));
        world.prove(Err(Refusal::ReplyNotSaved));
        let card = world.session("s");
        assert_eq!(
            (
                card.state(),
                card.refusal(),
                card.next_interface().is_some()
            ),
            (State::Idle, Some(&Refusal::ReplyNotSaved), is_pending)
        );

        world.settle();
        world.pass(PAUSE);
        assert_eq!(world.reply(caller).unwrap().is_ok(), is_pending);
        assert_eq!(
            world.interfaces(),
            (if is_pending { Terminal } else { Chat }, None)
        );
    }
}

#[test]
fn keep_warm_goes_on_after_a_switch() {
    let mut world = World::keeping_warm();
    let cache = world.session("s").keep_warm().cache().cloned();
    world.perform("s", TO_TERMINAL).unwrap();
    assert!(world.period("s").0);
    assert_eq!(world.session("s").keep_warm().cache().cloned(), cache);
}

#[test]
fn without_a_process_a_switch_takes_effect_once_it_is_saved_and_starts_nothing() {
    for state in [State::Parked, State::Closed] {
        let mut world = World::with(state);
        let caller = world.ask("s", TO_TERMINAL);
        world.write(Err(disk_full()));
        assert_eq!(
            (world.reply(caller), world.interfaces()),
            (Some(Err(disk_full())), (Chat, None))
        );

        world.perform("s", TO_TERMINAL).unwrap();
        assert_eq!(
            (world.state("s"), world.interfaces()),
            (state, (Terminal, None))
        );
        world.ask("s", Action::Wake);
        assert_eq!(world.session("s").phase(), Some(Phase::Checking));
        world.settle();
        assert_eq!(world.process("s").launch.interface, Terminal);
    }
}

#[test]
fn an_external_session_is_neither_switched_nor_woken() {
    let mut world = World::with(State::Closed);
    world.open_externally("s", Activity::Idle);
    for action in [TO_TERMINAL, Action::Wake] {
        assert_eq!(world.perform("s", action), Err(OPEN_ELSEWHERE));
    }
}
