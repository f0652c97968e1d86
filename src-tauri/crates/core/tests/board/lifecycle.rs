//! Starting, parking, waking, closing and restoring, and the pool that they share.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentCommand, AgentEvent, Choice, ExitStatus, Opening};
use smoor_core::board::{Action, Caller, Input, RestoreOptions};
use smoor_core::session::{Phase, Preference, State};
use smoor_core::{Refusal, Verified};

use crate::world::{IDLE, OPEN_ELSEWHERE, World, disk_full, restore, send, set};

#[test]
fn a_first_message_is_sent_only_once_its_session_is_stored() {
    let mut world = World::new(1);
    let caller = world.start("s");
    world.advance(world.generation("s"));
    assert_eq!(world.process("s").commands, []);
    world.write(Ok(()));
    assert_eq!(
        world.process("s").commands,
        [AgentCommand::Send("first".into())]
    );
    assert_eq!(
        world.reply(caller),
        None,
        "the client keeps its text until the agent has it"
    );
    world.settle();
    assert_eq!(
        (world.reply(caller), world.stored_state("s")),
        (Some(Ok(())), State::Parked)
    );
}

#[test]
fn a_session_that_fails_to_start_leaves_no_card_and_frees_its_slot() {
    let mut world = World::new(1);
    let caller = world.start("s");
    world.end(world.generation("s"), ExitStatus::Code(1));
    let cause = "it exited with code 1 and printed \"last words\"".to_owned();
    assert_eq!(
        world.reply(caller),
        Some(Err(Refusal::AgentRefused { cause }))
    );
    assert_eq!(
        (
            world.board.sessions().count(),
            world.board.pool_usage().used
        ),
        (0, 0)
    );
}

#[test]
fn a_restore_that_fails_its_proof_starts_nothing_and_keeps_the_reason() {
    let mut world = World::with(State::Closed);
    let caller = world.ask("s", restore());
    assert_eq!(world.session("s").phase(), Some(Phase::Checking));
    let refusal = Refusal::FolderMissing { path: None };
    world.prove(Err(refusal.clone()));
    assert_eq!(world.reply(caller), Some(Err(refusal.clone())));
    assert_eq!(
        (world.state("s"), world.session("s").refusal()),
        (State::Closed, Some(&refusal))
    );
    assert!(world.processes.is_empty() && world.writes.is_empty());
}

#[test]
fn every_wake_is_proved_again_and_resumes_with_the_permission_mode() {
    let mut world = World::with(State::Idle);
    world.agent_reports("s", AgentEvent::ChoiceApplied(Choice::Mode("plan".into())));
    world.perform("s", Action::Park).unwrap();
    world.ask("s", send("again"));
    assert_eq!((world.proofs.len(), world.processes.len()), (1, 0));
    world.settle();
    let process = world.process("s");
    assert_eq!(
        (
            &process.launch.opening,
            process.launch.permission_mode.as_deref()
        ),
        (
            &Opening::Resume {
                may_start_work: false
            },
            Some("plan")
        )
    );
    assert_eq!(process.commands, [AgentCommand::Send("again".into())]);
}

#[test]
fn an_agent_that_refuses_a_resume_leaves_the_session_closed() {
    let mut world = World::with(State::Closed);
    let caller = world.ask("s", restore());
    world.prove(Ok(Verified::default()));
    world.agent_reports("s", AgentEvent::Unusable(OPEN_ELSEWHERE));
    world.settle();
    assert_eq!(world.reply(caller), Some(Err(OPEN_ELSEWHERE)));
    assert_eq!(
        (
            world.state("s"),
            world.stored_state("s"),
            world.processes.len()
        ),
        (State::Closed, State::Closed, 0)
    );
}

#[test]
fn a_restore_to_parked_is_proved_and_takes_the_new_folder_but_no_process() {
    let mut world = World::with(State::Closed);
    world.ask(
        "s",
        Action::Restore(RestoreOptions {
            folder: Some("/new".into()),
            parked: true,
            ..RestoreOptions::default()
        }),
    );
    assert_eq!(world.proofs[0].1.folder, Some("/new".into()));
    world.settle();
    assert_eq!(
        (world.state("s"), world.processes.len()),
        (State::Parked, 0)
    );
    assert_eq!(world.store[&"s".into()].folder, Some("/new".into()));
}

#[test]
fn two_restores_at_once_start_one_process() {
    let mut world = World::with(State::Closed);
    let callers = [world.ask("s", restore()), world.ask("s", restore())];
    world.settle();
    assert_eq!(
        (
            callers.map(|caller| world.reply(caller)),
            world.processes.len()
        ),
        ([Some(Ok(())), Some(Ok(()))], 1)
    );
}

#[test]
fn a_live_or_unprovable_session_is_not_parked() {
    let mut world = World::with(State::Live);
    assert_eq!(world.perform("s", Action::Park), Err(Refusal::Live));
    world.agent_reports("s", AgentEvent::Idle { background: 1 });
    assert_eq!(world.perform("s", Action::Park), Err(Refusal::Live));

    world.agent_reports("s", IDLE);
    let caller = world.ask("s", Action::Park);
    world.prove(Err(Refusal::Changing { path: "t".into() }));
    assert_eq!(
        world.reply(caller),
        Some(Err(Refusal::Changing { path: "t".into() }))
    );
    assert_eq!(
        (world.state("s"), world.process("s").stopping),
        (State::Idle, false)
    );
}

#[test]
fn a_turn_that_begins_during_a_park_keeps_the_process() {
    let mut world = World::with(State::Idle);
    let caller = world.ask("s", Action::Park);
    world.agent_reports("s", AgentEvent::Busy);
    world.settle();
    assert_eq!(
        (world.reply(caller), world.state("s")),
        (Some(Err(Refusal::Live)), State::Live)
    );
}

#[test]
fn a_message_aborts_a_check_and_waits_out_a_stop() {
    let mut world = World::with(State::Idle);
    let first_process = world.generation("s");
    let park = world.ask("s", Action::Park);
    world.perform("s", send("wait")).unwrap();
    assert_eq!(
        (world.reply(park), world.generation("s")),
        (Some(Err(Refusal::Live)), first_process)
    );

    world.agent_reports("s", IDLE);
    world.settle();
    world.ask("s", Action::Park);
    world.prove(Ok(Verified::default()));
    world.write(Ok(()));
    world.ask("s", send("again"));
    assert!(
        world.process("s").stopping && world.proofs.is_empty(),
        "the id is not resumed before the reap"
    );
    world.settle();
    assert_eq!(
        world.process("s").commands,
        [AgentCommand::Send("again".into())]
    );
}

#[test]
fn a_close_that_cannot_be_stored_stops_nothing() {
    let mut world = World::with(State::Idle);
    let caller = world.ask("s", Action::Close);
    world.write(Err(disk_full()));
    world.write(Err(disk_full()));
    assert_eq!(world.reply(caller), Some(Err(disk_full())));
    assert_eq!(
        (world.state("s"), world.process("s").stopping),
        (State::Idle, false)
    );
}

#[test]
fn a_close_goes_through_but_warns_if_there_is_no_way_back() {
    let mut world = World::with(State::Parked);
    let caller = world.ask("s", Action::Close);
    world.write(Ok(()));
    world.prove(Err(Refusal::Changing { path: "t".into() }));
    assert_eq!(
        (world.reply(caller), world.stored_state("s")),
        (Some(Ok(())), State::Closed)
    );
    assert!(!world.session("s").verdict().unwrap().restorable);
}

#[test]
fn closing_twice_is_harmless_and_a_closed_session_takes_no_message() {
    let mut world = World::with(State::Closed);
    let rest = world.session("s").inactive_state();
    assert_eq!(world.perform("s", Action::Close), Ok(()));
    assert_eq!(world.perform("s", send("hello")), Err(Refusal::Closed));
    assert_eq!(world.session("s").inactive_state(), rest);
}

#[test]
fn a_verdict_is_forgotten_when_the_transcript_changes() {
    let mut world = World::with(State::Closed);
    assert!(world.session("s").verdict().is_some());
    world.find("s");
    assert_eq!(world.session("s").verdict(), None);
}

#[test]
fn a_close_does_not_wait_for_an_agent_that_hangs_at_its_start() {
    let mut world = World::with(State::Parked);
    let wake = world.ask("s", send("hello"));
    world.prove(Ok(Verified::default()));
    assert_eq!(world.perform("s", Action::Close), Ok(()));
    assert_eq!(
        (world.reply(wake), world.state("s")),
        (Some(Err(Refusal::CalledOff)), State::Closed)
    );
}

#[test]
fn a_preference_that_was_refused_does_not_reach_the_store_through_an_unrelated_save() {
    let mut world = World::with(State::Live);
    let caller = world.ask("s", set(Preference::Pinned(true)));
    world.agent_reports("s", IDLE);
    world.write(Err(disk_full()));
    world.settle();
    assert_eq!(world.reply(caller), Some(Err(disk_full())));
    assert!(!world.session("s").is_pinned());
    assert!(!world.restarted(1).session("s").is_pinned());
}

#[test]
fn each_change_of_state_or_phase_is_reported_for_the_log() {
    let mut world = World::with(State::Idle);
    world.status_changes.clear();
    world.perform("s", Action::Park).unwrap();
    let changes: Vec<_> = world
        .status_changes
        .iter()
        .map(|(from, to)| format!("{from} > {to}"))
        .collect();
    assert_eq!(
        changes,
        [
            "idle > idle/checking",
            "idle/checking > idle/stopping",
            "idle/stopping > parked"
        ]
    );
}

#[test]
fn an_input_is_logged_by_its_names_and_its_session() {
    let world = World::with(State::Idle);
    let input = Input::Act {
        caller: Caller(9),
        id: "s".into(),
        action: send("secret"),
    };
    assert_eq!((input.name(), input.detail()), ("act", Some("send")));
    assert_eq!(world.board.session_of_input(&input), Some(&"s".into()));
}

#[test]
fn a_name_that_cannot_be_stored_is_undone_whatever_is_saved_after_it() {
    let rename = |name: &str| set(Preference::Name(Some(name.to_owned())));
    let cases = [
        (rename("second"), Err(disk_full()), None),
        (rename("second"), Ok(()), Some("second")),
        (set(Preference::Pinned(true)), Ok(()), None),
    ];
    for (behind, its_outcome, name) in cases {
        let mut world = World::with(State::Parked);
        let (first, second) = (world.ask("s", rename("refused")), world.ask("s", behind));
        world.write(Err(disk_full()));
        world.write(its_outcome.clone());
        world.settle();
        assert_eq!(
            [first, second].map(|caller| world.reply(caller)),
            [Some(Err(disk_full())), Some(its_outcome)]
        );
        assert_eq!(world.store[&"s".into()].preferences.name.as_deref(), name);
        assert_eq!(world.session("s").title() == "second", name.is_some());
        assert_ne!(world.session("s").title(), "refused");
    }
}
