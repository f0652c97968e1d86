//! `/clear` and `/resume` in the terminal UI.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, Choice, Permissions};
use smoor_core::board::Action;
use smoor_core::session::{Activity, Attention, CloseCause, Interface, Preference, State};

use super::{missing, new_terminal};
use crate::world::{IDLE, World, set};

fn switched() -> AgentEvent {
    AgentEvent::Switched("other".into())
}

#[test]
fn a_cleared_terminal_goes_on_as_an_untouched_terminal_with_the_same_options() {
    let mut world = World::with_terminal(1);
    world.blank.insert("second".into());
    world.agent_reports("s", AgentEvent::Cleared("second".into()));
    world.agent_reports("second", AgentEvent::Cleared("third".into()));
    world.settle();

    assert_eq!(world.close_cause("s"), Some(CloseCause::Cleared));
    assert!(world.session("s").is_listed() && world.has_left_no_trace("second"));
    let third = &world.store[&"third".into()];
    assert_eq!(
        (third.interface, &third.preferences.terminal_options[..]),
        (Interface::Terminal, &["--verbose".to_owned()][..])
    );
    assert_eq!((world.moves.len(), world.ended_terminals.len()), (2, 0));
}

#[test]
fn the_process_follows_a_resume_to_a_closed_a_parked_or_an_unknown_session() {
    let targets: [fn(&mut World); 3] = [
        |world| world.find("other"),
        |world| {
            world.idle(&["other"]);
            world.perform("other", Action::Park).unwrap();
        },
        |_| (),
    ];
    for prepare in targets {
        let mut world = World::with_terminal(2);
        prepare(&mut world);
        let process = world.generation("s");
        world.agent_reports("s", switched());
        assert_eq!(world.proofs[0].1.id, "other".into());
        world.settle();

        let other = world.session("other");
        assert_eq!(
            (
                world.generation("other"),
                other.state(),
                other.interface(),
                other.folder()
            ),
            (
                process,
                State::Idle,
                Interface::Terminal,
                Some("/shop".as_ref())
            )
        );
        assert_eq!(world.close_cause("s"), Some(CloseCause::Left));
        assert_eq!(world.moves, [("s".into(), "other".into())]);
        assert_eq!(
            ["s", "other"].map(|id| world.stored_state(id)),
            [State::Closed, State::Parked]
        );
    }
}

#[test]
fn a_resumed_session_wakes_with_the_mode_and_the_options_of_the_process_that_was_parked() {
    let in_force = |mode: &str, skips_checks| {
        AgentEvent::Permissions(Permissions {
            mode: mode.into(),
            sandbox: None,
            skips_checks,
        })
    };
    let cases = [
        (
            AgentEvent::ChoiceApplied(Choice::Mode("plan".into())),
            Some("plan"),
            "--own",
            1,
        ),
        (in_force("default", false), Some("default"), "--verbose", 0),
        (in_force("bypass", true), None, "--verbose", 0),
    ];
    for (report, mode, own_option, notices) in cases {
        let mut world = World::with_terminal(2);
        world.idle(&["other"]);
        for action in [
            Action::Park,
            set(Preference::Agent(Choice::Mode("bypass".into()))),
            set(Preference::TerminalOptions(vec![own_option.into()])),
        ] {
            world.perform("other", action).unwrap();
        }
        world.agent_reports("s", report);
        world.agent_reports("s", switched());
        world.settle();
        assert_eq!(world.session("other").notices().len(), notices);

        world.perform("other", Action::Park).unwrap();
        world.perform("other", Action::Wake).unwrap();
        let launch = &world.process("other").launch;
        assert_eq!(launch.permission_mode.as_deref(), mode);
        assert_eq!(launch.former_mode, None);
        assert_eq!(launch.terminal_options, ["--verbose"]);
    }
}

#[test]
fn a_conversation_whose_only_message_was_never_answered_is_kept_when_it_is_left() {
    for departure in [AgentEvent::Cleared("other".into()), switched()] {
        let mut world = World::with_blank_terminal(1);
        for event in [
            AgentEvent::Busy,
            AgentEvent::TurnInterrupted,
            IDLE,
            departure,
        ] {
            world.agent_reports("s", event);
        }
        world.settle();
        assert!(world.session("s").is_listed());
        assert_eq!(world.stored_state("s"), State::Closed);
    }
}

#[test]
fn a_pinned_session_that_is_left_is_parked() {
    let mut world = World::with_terminal(1);
    world.perform("s", set(Preference::Pinned(true))).unwrap();
    world.agent_reports("s", switched());
    assert_eq!(world.state("s"), State::Parked);
    assert!(!world.session("other").is_pinned());
}

#[test]
fn a_resume_of_a_session_that_runs_elsewhere_stops_the_process_at_once() {
    let holders: [fn(&mut World); 3] = [
        |world| world.idle(&["other"]),
        |world| world.open_externally("other", Activity::Idle),
        |world| {
            world.find("other");
            world.ask("other", Action::Wake);
        },
    ];
    for hold in holders {
        let mut world = World::with_terminal(2);
        hold(&mut world);
        world.agent_reports("s", switched());
        assert!(world.process("s").stopping && world.moves.is_empty());
        world.settle();

        let left = world.session("s");
        assert_eq!(
            (left.state(), world.state("other")),
            (State::Parked, State::Idle)
        );
        assert_eq!(left.attention().unwrap().0, Attention::Error);
        assert!(left.error().unwrap().contains("already open elsewhere"));
    }
}

#[test]
fn a_resume_of_a_session_that_fails_its_proof_stops_the_process_with_the_reason() {
    let mut world = World::with_terminal(1);
    world.agent_reports("s", switched());
    world.prove(Err(missing()));
    world.settle();
    let other = world.session("other");
    assert_eq!(
        (other.state(), other.refusal(), world.processes.len()),
        (State::Parked, Some(&missing()), 0)
    );
}

#[test]
fn a_resume_that_overtakes_the_start_leaves_nothing_of_the_new_session() {
    let mut world = World::new(1);
    world.blank.insert("s".into());
    let caller = world.start_as(new_terminal("s"));
    world.advance(world.generation("s"));
    world.agent_reports("s", switched());
    world.settle();
    assert_eq!(
        (world.reply(caller), world.state("other")),
        (Some(Ok(())), State::Idle)
    );
    assert!(world.has_left_no_trace("s"));
}
