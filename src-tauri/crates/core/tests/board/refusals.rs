//! Which refusals a card shows, and when they go away.

use std::collections::BTreeSet;

use pretty_assertions::assert_eq;
use smoor_core::agent::AgentEvent;
use smoor_core::board::{Action, Input, RestoreOptions};
use smoor_core::session::{Activity, Attention, AttentionKind, State};
use smoor_core::{BackgroundVerdict, RecoveryOptions, Refusal, Verdict};

use crate::world::{IDLE, OPEN_ELSEWHERE, World, restore};

fn folder_is_gone() -> Refusal {
    Refusal::FolderMissing {
        path: Some("/shop".into()),
    }
}

#[test]
fn a_request_that_came_at_the_wrong_moment_leaves_nothing_on_the_card() {
    let mut world = World::new(1);
    world.start("live");
    for id in ["closed", "external", "raced"] {
        world.find(id);
    }
    world.open_externally("external", Activity::Idle);
    world.settle();

    let raced = world.ask("raced", restore());
    world.prove(Err(OPEN_ELSEWHERE));
    assert_eq!(world.reply(raced), Some(Err(OPEN_ELSEWHERE)));
    for (id, action, refusal) in [
        ("live", Action::Park, Refusal::Live),
        ("closed", restore(), Refusal::PoolFull { cap: 1 }),
        ("external", Action::Close, OPEN_ELSEWHERE),
    ] {
        assert_eq!(world.perform(id, action), Err(refusal));
    }

    for card in world.board.sessions() {
        assert_eq!(card.refusal(), None, "{}", card.id());
        assert!(card.verdict().is_none_or(|verdict| verdict.restorable));
    }
}

#[test]
fn a_missing_folder_is_shown_without_a_restore_and_its_refusal_goes_when_it_is_back() {
    let mut world = World::with(State::Closed);
    world.step(Input::FoldersMissing(["/shop".into()].into()));
    world.find("found later");
    for id in ["s", "found later"] {
        assert!(world.session(id).is_folder_missing());
    }
    world.ask("s", restore());
    world.prove(Err(folder_is_gone()));
    assert_eq!(world.session("s").refusal(), Some(&folder_is_gone()));

    world.step(Input::FoldersMissing(BTreeSet::new()));

    let card = world.session("s");
    assert_eq!(
        (card.is_folder_missing(), card.refusal(), card.verdict()),
        (false, None, None)
    );
}

#[test]
fn a_background_verdict_keeps_a_refusal_only_while_it_is_the_same_whatever_its_wording() {
    let empty = |vault| Refusal::Empty {
        path: "/s.jsonl".into(),
        recovery: RecoveryOptions {
            vault,
            repair: false,
        },
    };
    let reworded = Verdict {
        message: "Other words.".into(),
        ..Verdict::from(&Err(empty(None)))
    };
    for (verdict, is_kept) in [
        (BackgroundVerdict::Stored(reworded), true),
        (BackgroundVerdict::Proved(Err(empty(None))), true),
        (BackgroundVerdict::Proved(Err(empty(Some(2)))), false),
    ] {
        let mut world = World::with(State::Closed);
        world.ask("s", restore());
        world.prove(Err(empty(None)));
        world.step(Input::VerdictsUpdated(vec![("s".into(), verdict)]));
        assert_eq!(world.session("s").refusal().is_some(), is_kept);
    }
}

#[test]
fn a_queued_message_whose_start_is_refused_blocks_its_session_until_it_is_sent_again() {
    let mut world = World::new(1);
    world.start("live");
    world.settle();
    world.start_saying("new", "waiting");
    world.settle();
    world.ask("live", Action::Close);
    world.write(Ok(()));
    world.advance(world.generation("live"));
    world.agent_reports("new", AgentEvent::Unusable(folder_is_gone()));
    world.settle();

    assert_eq!(world.session("new").refusal(), Some(&folder_is_gone()));
    for card in [world.session("new"), world.restarted(1).session("new")] {
        assert_eq!(
            (card.attention().unwrap().0, card.attention_kind()),
            (Attention::Confirmation, Some(AttentionKind::Blocked))
        );
    }

    let elsewhere = RestoreOptions {
        folder: Some("/other".into()),
        ..RestoreOptions::default()
    };
    world.perform("new", Action::Restore(elsewhere)).unwrap();
    world.perform("new", Action::Confirm).unwrap();
    assert_eq!(world.process("new").launch.folder.to_str(), Some("/other"));
    assert_eq!(world.sent, ["first", "waiting"]);
    world.agent_reports("new", IDLE);
    let card = world.session("new");
    assert_eq!(
        (card.attention_kind(), card.refusal()),
        (Some(AttentionKind::Finished), None)
    );
}
