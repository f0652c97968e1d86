//! A terminal before its first turn: its start, its dialogs, its place in the pool and its exit.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, Answer, ExitStatus, Opening};
use smoor_core::board::{Action, NewSession};
use smoor_core::session::{AttentionKind, CloseCause, Interface, ParkCause, Phase, State};
use smoor_core::{Refusal, RefusalCode};

use super::{LONG_IDLE, PAUSE, dialog, missing, new_terminal};
use crate::world::{IDLE, World, billed, restore, send};

#[test]
fn a_terminal_starts_without_a_message_and_keeps_its_options_for_every_process() {
    let mut world = World::new(1);
    let caller = world.start_as(new_terminal("new"));
    world.agent_reports("new", AgentEvent::IdAssigned("s".into()));
    assert_eq!(world.reply(caller), None);
    world.settle();
    assert_eq!(
        (world.reply(caller), world.state("s"), world.sent.len()),
        (Some(Ok(())), State::Idle, 0)
    );
    assert_eq!(world.moves, [("new".into(), "s".into())]);

    world.find("s");
    world.settle();
    let mut world = world.restarted(1);
    world.perform("s", Action::Wake).unwrap();
    let launch = &world.process("s").launch;
    assert_eq!(
        (
            launch.interface,
            &launch.terminal_options[..],
            launch.opening
        ),
        (
            Interface::Terminal,
            &["--verbose".to_owned()][..],
            Opening::Resume {
                may_start_work: false
            }
        )
    );
}

#[test]
fn eight_untouched_terminals_share_three_slots_and_are_woken_as_new() {
    let ids = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let mut world = World::new(3);
    world.blank.extend(ids.map(Into::into));
    for id in ids {
        world.start_as(new_terminal(id));
    }
    assert_eq!(world.session("h").queue_position(), Some(5));
    world.settle();
    world.pass(Duration::from_mins(2));

    assert!(world.has_answered_everyone() && world.replies.values().all(Result::is_ok));
    let causes = ids.map(|id| world.park_cause(id));
    assert_eq!(causes[..5], [Some(ParkCause::Evicted); 5]);
    assert_eq!(causes[5..], [None; 3]);
    assert!(ids.iter().all(|id| world.session(id).refusal().is_none()));

    let mut world = world.restarted(3);
    world.ask("a", Action::Wake);
    world.prove(Err(missing()));
    let launch = &world.process("a").launch;
    assert_eq!((launch.opening, launch.needs_new_id), (Opening::New, true));
    world.agent_reports("a", AgentEvent::IdAssigned("a2".into()));
    world.settle();
    assert_eq!(
        (world.session("a").id().as_str(), world.state("a")),
        ("a2", State::Idle)
    );
}

#[test]
fn a_wake_waits_for_a_slot_where_a_restore_is_refused() {
    let mut world = World::with_terminal(1);
    world.perform("s", Action::Close).unwrap();
    world.start("busy");
    world.settle();
    assert_eq!(world.refusal_code("s", restore()), RefusalCode::PoolFull);

    world.perform("s", Action::Wake).unwrap();
    assert_eq!(
        (world.state("s"), world.session("s").phase()),
        (State::Parked, Some(Phase::Queued))
    );
    world.perform("s", send("meanwhile")).unwrap();
    world.agent_reports("busy", IDLE);
    world.settle();
    assert_eq!(world.state("busy"), State::Parked);
    assert_eq!(world.sent.last().unwrap(), "meanwhile");
}

#[test]
fn a_terminal_that_has_had_a_turn_is_never_woken_as_new() {
    let mut world = World::new(1);
    world.start_as(new_terminal("s"));
    world.settle();
    // The first prompt came from the command line.
    for event in [AgentEvent::Busy, billed(1), IDLE] {
        world.agent_reports("s", event);
    }
    world.settle();

    let mut world = world.restarted(1);
    let caller = world.ask("s", Action::Wake);
    world.prove(Err(missing()));
    assert_eq!(
        (world.reply(caller), world.processes.len()),
        (Some(Err(missing())), 0)
    );
}

#[test]
fn an_untouched_terminal_leaves_no_trace_when_it_is_exited_or_closed() {
    let endings: [fn(&mut World); 2] = [
        |world| world.end(world.generation("s"), ExitStatus::Code(0)),
        |world| world.perform("s", Action::Close).unwrap(),
    ];
    for end in endings {
        let mut world = World::with_blank_terminal(1);
        world.blank.insert("s".into());
        end(&mut world);
        world.settle();
        assert!(world.has_left_no_trace("s"));
        assert!(world.ended_terminals.contains_key(&"s".into()));
    }
}

#[test]
fn a_terminal_whose_turns_went_unreported_keeps_its_card() {
    let mut world = World::with_blank_terminal(1);
    world.end(world.generation("s"), ExitStatus::Code(0));
    world.settle();
    assert!(world.session("s").is_listed());
    assert_eq!(world.stored_state("s"), State::Closed);
}

#[test]
fn an_untouched_terminal_expires_into_a_card_from_which_its_draft_can_be_restored() {
    let mut world = World::with_blank_terminal(1);
    world.blank.insert("s".into());
    world.pass(Duration::from_hours(4 * 24));
    assert_eq!(world.close_cause("s"), Some(CloseCause::Expired));
    assert!(world.session("s").is_listed() && world.ended_terminals.is_empty());
    world.perform("s", restore()).unwrap();
    assert_eq!(world.process("s").launch.opening, Opening::New);
}

#[test]
fn a_dialog_before_the_start_blocks_the_session_for_as_long_as_the_user_likes() {
    let mut world = World::new(1);
    let caller = world.start_as(NewSession {
        message: Some("first".into()),
        ..new_terminal("s")
    });
    let early = world.ask("s", send("second"));
    world.agent_reports("s", dialog("trust"));
    world.write(Ok(()));
    assert_eq!(
        [caller, early].map(|caller| world.reply(caller)),
        [Some(Ok(())), Some(Err(Refusal::AnswerInTerminal))]
    );
    let answer = world.ask(
        "s",
        Action::Answer {
            prompt: None,
            answer: Answer::Allow,
            wait: false,
        },
    );
    assert_eq!(world.reply(answer), Some(Err(Refusal::AnswerInTerminal)));

    world.pass_in_silence(LONG_IDLE);
    let card = world.session("s");
    assert_eq!(
        (card.state(), card.attention_kind(), card.prompts().len()),
        (State::Live, Some(AttentionKind::Blocked), 1)
    );
    assert!(!world.process("s").stopping);

    world.agent_reports(
        "s",
        AgentEvent::PromptWithdrawn {
            prompt: "trust".into(),
        },
    );
    world.settle();
    assert_eq!(world.sent, ["first"]);
}

#[test]
fn the_deadline_of_a_start_runs_again_once_its_dialog_is_answered() {
    let mut world = World::new(1);
    world.start_as(new_terminal("s"));
    world.agent_reports("s", dialog("trust"));
    world.agent_reports(
        "s",
        AgentEvent::PromptWithdrawn {
            prompt: "trust".into(),
        },
    );
    world.pass_in_silence(Duration::from_mins(3));
    assert!(world.process("s").stopping);
}

#[test]
fn leaving_at_a_dialog_is_no_failure() {
    let mut world = World::with_terminal(2);
    world.perform("s", Action::Park).unwrap();
    world.ask("s", Action::Wake);
    world.prove(Ok(Default::default()));
    world.start_as(new_terminal("new"));
    for id in ["s", "new"] {
        world.agent_reports(id, dialog("trust"));
        world.end(world.generation(id), ExitStatus::Code(1));
        assert_eq!(world.ended_terminals[&id.into()], Some(ExitStatus::Code(1)));
        assert_eq!(
            (world.session(id).refusal(), world.session(id).attention()),
            (None, None)
        );
    }
    world.settle();
    assert_eq!(world.state("s"), State::Parked);
    assert!(world.has_left_no_trace("new"));
}

#[test]
fn a_close_does_not_wait_for_a_dialog() {
    let mut world = World::with_terminal(1);
    world.perform("s", Action::Park).unwrap();
    world.ask("s", Action::Wake);
    let close = world.ask("s", Action::Close);
    world.prove(Ok(Default::default()));
    world.agent_reports("s", dialog("trust"));
    assert!(world.process("s").stopping);
    world.settle();
    assert_eq!(
        (world.reply(close), world.state("s")),
        (Some(Ok(())), State::Closed)
    );
}

#[test]
fn a_caller_that_was_answered_at_once_can_look_up_why_the_start_failed() {
    let mut world = World::new(1);
    let caller = world.start_as(NewSession {
        replies_at_once: true,
        ..new_terminal("s")
    });
    assert_eq!(world.reply(caller), Some(Ok(())));
    world.end(world.generation("s"), ExitStatus::Code(2));
    world.pass(PAUSE);

    let refusal = world.session("s").refusal().map(Refusal::code);
    assert_eq!(refusal, Some(RefusalCode::AgentRefused));
    assert!(world.has_left_no_trace("s") && world.processes.is_empty());
}
