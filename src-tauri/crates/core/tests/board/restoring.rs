//! Remedies, terminals, forgetting, and ids that the agent chooses.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, Opening};
use smoor_core::board::{Action, Consent, Input, ProofPurpose, ReleaseOptions, RestoreOptions};
use smoor_core::session::State;
use smoor_core::{BackgroundVerdict, RecoveryOptions, Refusal, Verdict, Verified};

use crate::world::{World, disk_full, restore, send};

const RELEASE: Action = Action::ReleaseToTerminal(ReleaseOptions {
    folder: None,
    home: None,
    consent: Consent {
        accept: false,
        from_vault: false,
        start_work: false,
    },
});

fn verified() -> Verdict {
    Verdict::from(&Ok(Verified::default()))
}

#[test]
fn consent_to_work_reaches_the_proof_and_the_launch_of_that_restore_alone() {
    let mut world = World::with(State::Closed);
    let consent = Consent {
        start_work: true,
        ..Consent::default()
    };
    world.ask(
        "s",
        Action::Restore(RestoreOptions {
            consent,
            ..RestoreOptions::default()
        }),
    );
    assert_eq!(
        (world.proofs[0].1.consent, world.proofs[0].1.purpose),
        (consent, ProofPurpose::Run)
    );
    world.settle();
    assert_eq!(
        world.process("s").launch.opening,
        Opening::Resume {
            may_start_work: true
        }
    );

    world.perform("s", Action::Park).unwrap();
    world.perform("s", send("again")).unwrap();
    assert_eq!(
        world.process("s").launch.opening,
        Opening::Resume {
            may_start_work: false
        }
    );
}

#[test]
fn a_cached_verdict_never_stands_in_for_a_proof() {
    let mut world = World::with(State::Closed);
    world.step(Input::VerdictsUpdated(vec![(
        "s".into(),
        BackgroundVerdict::Stored(verified()),
    )]));
    let caller = world.ask("s", restore());
    let refusal = Refusal::Empty {
        path: "t".into(),
        recovery: RecoveryOptions::default(),
    };
    world.prove(Err(refusal.clone()));
    assert_eq!(
        (world.reply(caller), world.processes.len()),
        (Some(Err(refusal)), 0)
    );

    world.step(Input::VerdictsUpdated(vec![(
        "s".into(),
        BackgroundVerdict::Stored(verified()),
    )]));
    assert_eq!(
        (world.session("s").verdict(), world.session("s").refusal()),
        (Some(&verified()), None),
        "it was mended"
    );
}

#[test]
fn a_release_to_a_terminal_is_proved_and_changes_no_state() {
    let mut world = World::with(State::Parked);
    let caller = world.ask("s", RELEASE);
    assert_eq!(
        (world.reply(caller), world.proofs[0].1.purpose),
        (None, ProofPurpose::Run)
    );
    world.settle();
    assert_eq!(
        (world.reply(caller), world.state("s"), world.processes.len()),
        (Some(Ok(())), State::Parked, 0)
    );
    assert_eq!(
        World::with(State::Live).perform("s", RELEASE),
        Err(Refusal::Live)
    );
}

#[test]
fn only_a_closed_session_is_forgotten_and_only_once_that_is_stored() {
    assert_eq!(
        World::with(State::Parked).perform("s", Action::Forget),
        Err(Refusal::NotClosed)
    );
    let mut world = World::with(State::Closed);
    world.ask("s", Action::Forget);
    let (ticket, id) = world.erasures.pop_front().unwrap();
    world.step(Input::EraseFinished {
        id,
        ticket,
        outcome: Err(disk_full()),
    });
    assert_eq!(
        (world.session("s").is_listed(), world.session("s").title()),
        (true, "first")
    );

    world.ask("s", Action::Forget);
    assert_eq!(world.perform("s", restore()), Err(Refusal::Forgotten));
    assert_eq!(
        (world.session("s").is_listed(), world.session("s").title()),
        (false, "Untitled")
    );
}

#[test]
fn a_session_takes_the_id_that_its_agent_gives_and_the_provisional_one_goes_on_resolving() {
    let mut world = World::new(1);
    let caller = world.start("provisional");
    world.agent_reports("provisional", AgentEvent::IdAssigned("own".into()));
    world.settle();
    assert_eq!(world.replies[&caller], Ok("own".into()));
    world.perform("provisional", Action::Close).unwrap();

    let restarted = world.restarted(1).board;
    assert_eq!(
        (
            restarted.ids_with_prefix("prov"),
            restarted.sessions().count()
        ),
        (vec![&"own".into()], 1)
    );
}

#[test]
fn each_proof_is_told_what_it_is_for() {
    let mut world = World::with(State::Idle);
    let pid = world.session("s").pid();
    world.ask("s", Action::Park);
    assert_eq!(
        (world.proofs[0].1.purpose, world.proofs[0].1.own_pid),
        (ProofPurpose::Stop, pid)
    );
    world.settle();
    world.ask("s", Action::Close);
    world.write(Ok(()));
    assert_eq!(world.proofs[0].1.purpose, ProofPurpose::Inform);
    world.settle();
    let consent = Consent {
        accept: true,
        ..Consent::default()
    };
    world.ask(
        "s",
        Action::ReleaseToTerminal(ReleaseOptions {
            folder: None,
            home: None,
            consent,
        }),
    );
    assert_eq!(
        (world.proofs[0].1.purpose, world.proofs[0].1.consent),
        (ProofPurpose::Run, consent)
    );
}

#[test]
fn a_verdict_from_the_background_does_not_replace_that_of_a_running_session() {
    let mut world = World::with(State::Closed);
    world.perform("s", restore()).unwrap();
    world.find("s");
    world.step(Input::VerdictsUpdated(vec![(
        "s".into(),
        BackgroundVerdict::Proved(Err(disk_full())),
    )]));
    assert_eq!(world.session("s").verdict(), Some(&verified()));
}

#[test]
fn a_verified_transcript_does_not_lift_a_refusal_that_had_another_cause() {
    let mut world = World::with(State::Closed);
    world.ask("s", restore());
    world.prove(Err(Refusal::FolderMissing { path: None }));
    world.step(Input::VerdictsUpdated(vec![(
        "s".into(),
        BackgroundVerdict::Stored(verified()),
    )]));
    assert_eq!(
        world.session("s").refusal(),
        Some(&Refusal::FolderMissing { path: None })
    );
}

#[test]
fn a_release_is_refused_if_a_message_that_arrived_meanwhile_will_wake_the_session() {
    let mut world = World::with(State::Idle);
    let release = world.ask("s", RELEASE);
    world.prove(Ok(Verified::default()));
    world.write(Ok(()));
    world.ask("s", send("late"));
    world.advance(world.generation("s"));
    world.prove(Ok(Verified::default()));
    assert_eq!(world.reply(release), Some(Err(Refusal::Live)));

    world.prove(Ok(Verified::default()));
    assert_eq!(world.processes.len(), 1, "the message wakes the session");
}

#[test]
fn a_release_parks_an_idle_session_and_proves_it_again_before_the_reply() {
    let mut world = World::with(State::Idle);
    let release = world.ask("s", RELEASE);
    world.prove(Ok(Verified::default()));
    world.write(Ok(()));
    world.advance(world.generation("s"));
    let request = &world.proofs[0].1;
    assert_eq!(
        (request.purpose, request.own_pid),
        (ProofPurpose::Run, None)
    );
    assert_eq!(world.reply(release), None);

    world.prove(Ok(Verified::default()));
    assert_eq!(
        (world.reply(release), world.processes.len()),
        (Some(Ok(())), 0)
    );
}

#[test]
fn a_release_whose_park_is_refused_leaves_the_process_running() {
    let mut world = World::with(State::Idle);
    let release = world.ask("s", RELEASE);
    world.prove(Err(Refusal::ReplyNotSaved));
    assert_eq!(world.reply(release), Some(Err(Refusal::ReplyNotSaved)));
    assert_eq!((world.state("s"), world.proofs.len()), (State::Idle, 0));
}
