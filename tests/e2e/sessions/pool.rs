//! The process limit, eviction, the queue and the idle timers, checked against the real processes.

use std::fs;

use futures_util::future::join_all;
use pretty_assertions::assert_eq;
use smoor_api::{DraftRequest, SaveDraftRequest, Session, ViewRequest};
use smoor_core::Message;
use smoor_core::session::{CloseCause, ParkCause, Phase, Queued, State, WaitsFor};
use smoor_core::tasks::Task;
use smoor_testkit::{is_alive, poll_until};

use crate::rig::{AGENTS, Rig, assert_says};

fn was(cause: ParkCause) -> impl Fn(&Session) -> bool {
    move |session| {
        session.parked.is_some_and(|parked| parked.cause == cause) && session.phase.is_none()
    }
}

#[tokio::test]
async fn a_burst_of_twelve_never_has_more_than_three_processes_and_each_message_is_sent_once() {
    let rig = Rig::with_codex().await;
    rig.configure("pool.max_processes = 3");
    let engine = rig.serve().await;
    let prompts: Vec<String> = (0..12).map(|number| format!("job {number}")).collect();
    let gates: Vec<_> = prompts
        .iter()
        .map(|prompt| rig.model.hold(prompt, "Working", "."))
        .collect();
    let burst = async {
        let start = async |(prompt, agent): (&String, &&str)| {
            rig.session(&["new", "--agent", agent, prompt]).await
        };
        join_all(prompts.iter().zip(AGENTS.iter().cycle()).map(start)).await;
        let pool = rig.status().await.pool;
        assert_eq!(
            (pool.used, pool.waiting, engine.children().len()),
            (3, 9, 3)
        );
        for gate in &gates {
            gate.open();
        }
        for done in 1..=12 {
            let has_replied =
                |session: &&Session| session.last_reply.as_deref() == Some("Working.");
            rig.wait_for_board("a reply", |board| {
                (board.sessions.values().filter(has_replied).count() >= done).then_some(())
            })
            .await;
        }
    };
    let count = async {
        loop {
            assert!(engine.children().len() <= 3, "{:?}", engine.children());
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        () = burst => {}
        () = count => {}
    }
    let sent: Vec<_> = prompts
        .iter()
        .map(|prompt| rig.model.take_requests(prompt).len())
        .collect();
    assert_eq!((sent, rig.model.requests().len()), (vec![1; 12], 0));
    assert_eq!(
        rig.list()
            .await
            .into_iter()
            .filter(was(ParkCause::Evicted))
            .count(),
        9
    );
}

#[tokio::test]
async fn the_least_recently_used_session_makes_room_and_wakes_complete() {
    let rig = Rig::with_codex().await;
    rig.configure("pool.max_processes = 2");
    let _engine = rig.serve().await;
    let (first, second) = (rig.start("one").await, rig.start_with("codex", "two").await);
    rig.send(first.id.as_str(), "again").await;
    rig.start("three").await;
    assert_eq!(
        [first.pid, second.pid].map(|pid| is_alive(pid.unwrap())),
        [true, false]
    );
    assert_says(
        &rig.run(&["show", second.id.as_str()]).await.stdout,
        &["evicted"],
    );

    rig.send(second.id.as_str(), "back").await;
    assert_eq!(rig.model.last_request().prompts(), ["two", "back"]);
    assert!(was(ParkCause::Evicted)(&rig.show(first.id.as_str()).await));
}

#[tokio::test]
async fn a_background_command_survives_pressure_on_the_pool_and_the_idle_clock() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        rig.configure("[pool]\nmax_processes = 1\npark_after = \"1ms\"");
        let _engine = rig.serve().await;
        let busy = rig
            .start_in_background(agent, "sh -c 'echo $$ > sleeper; exec sleep 600'")
            .await;
        let (id, sleeper) = (busy.id.as_str(), rig.read_pid_file("sleeper").await);
        let waiting = rig.session(&["new", "--agent", "claude", "next"]).await;
        assert_eq!((waiting.phase, waiting.pid), (Some(Phase::Queued), None));
        rig.refused("live", &["park", id]).await;
        assert!(is_alive(sleeper));

        let tasks: Vec<Task> = rig.json(0, &["tasks", id]).await;
        rig.session(&["stop-task", id, &tasks[0].id]).await;
        rig.wait_for_session(waiting.id.as_str(), |session| {
            session.last_reply.as_deref() == Some("Reply to: next")
        })
        .await;
        assert_eq!([sleeper, busy.pid.unwrap()].map(is_alive), [false; 2]);
    }
}

#[tokio::test]
async fn a_waiting_message_outlives_a_kill_and_is_then_sent_only_on_confirmation() {
    let rig = Rig::with_codex().await;
    rig.configure("pool.max_processes = 1");
    let engine = rig.serve().await;
    let parked = rig.start("one").await.id;
    let _gate = rig.model.hold("slow", "So far", ".");
    rig.session(&["new", "--agent", "claude", "slow"]).await;
    rig.refused("pool_full", &["restore", parked.as_str()])
        .await;
    let queued = rig
        .session(&["send", parked.as_str(), "regretted"])
        .await
        .queued;
    assert_eq!(
        queued,
        [Queued {
            text: "regretted".into(),
            waits_for: WaitsFor::Slot
        }]
    );
    let new = rig.session(&["new", "--agent", "codex", "wanted"]).await.id;
    engine.kill().await;

    let _engine = rig.serve().await;
    assert_says(
        &rig.run(&["queued", new.as_str()]).await.stdout,
        &["wanted", "confirm"],
    );
    let pool = rig.status().await.pool;
    assert_eq!((pool.used, pool.waiting), (0, 2));
    let withdrawn: serde_json::Value = rig.json(0, &["queued", parked.as_str(), "withdraw"]).await;
    assert_eq!(
        withdrawn,
        serde_json::json!([{"text": "regretted", "images": [], "waits_for": "confirmation"}])
    );
    rig.run(&["queued", new.as_str(), "confirm"]).await;
    rig.wait_for_board("its reply", |board| {
        board
            .sessions
            .values()
            .find_map(|session| session.last_reply.clone())
    })
    .await;
    assert_eq!(
        rig.show(new.as_str()).await.last_reply.unwrap(),
        "Reply to: wanted"
    );
    rig.send(parked.as_str(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
}

#[tokio::test]
async fn a_change_of_the_cap_applies_at_once_even_beside_a_mistake() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let (older, newer) = (rig.start("one").await, rig.start("two").await);
    rig.set_pool_size(1).await;
    rig.wait_for_session(older.id.as_str(), was(ParkCause::Evicted))
        .await;
    assert_eq!(engine.children(), [newer.pid.unwrap()]);

    rig.configure("[pool]\nmax_processes = 5\npark_after = \"soon\"\n");
    let notice = rig
        .wait_for_board("the mistake", |board| {
            board.status.as_ref()?.notices.first().cloned()
        })
        .await;
    assert_says(&notice, &["config.toml: line 3", "last good settings"]);
    assert_eq!(rig.status().await.pool.cap, 5);
    rig.set_pool_size(2).await;
    assert_eq!(rig.status().await.notices, [""; 0]);
}

#[tokio::test]
async fn the_timers_park_and_then_close_all_but_a_session_that_is_pinned_or_in_view() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let (kept, seen) = (rig.start("kept").await, rig.start("seen").await);
    let left = rig.start_with("codex", "left").await;
    assert!(rig.session(&["keep", kept.id.as_str(), "on"]).await.kept);
    let view = ViewRequest {
        id: seen.id.to_string(),
    };
    let mut view = rig.client().await.subscribe(view).await.unwrap();
    view.next().await.unwrap();

    rig.configure("pool.park_after = \"1ms\"");
    rig.wait_for_session(left.id.as_str(), was(ParkCause::Idle))
        .await;
    rig.configure("pool.park_after = \"1ms\"\npool.close_after = \"1ms\"");
    let has_expired = |session: &Session| {
        session
            .closed
            .is_some_and(|closed| closed.cause == CloseCause::Expired)
    };
    assert!(
        rig.wait_for_session(left.id.as_str(), has_expired)
            .await
            .verdict
            .unwrap()
            .restorable
    );
    assert_eq!(
        [&kept, &seen, &left].map(|session| is_alive(session.pid.unwrap())),
        [true, true, false]
    );

    drop(view);
    rig.wait_for_session(seen.id.as_str(), has_expired).await;
    assert_eq!(rig.show(kept.id.as_str()).await.state, State::Idle);
}

#[tokio::test]
async fn a_session_whose_last_reply_is_not_on_disk_stays_up_says_why_and_yields_to_the_next() {
    let rig = Rig::with_codex().await;
    rig.leaves_damage();
    rig.configure("pool.max_processes = 2");
    let _engine = rig.serve().await;
    let unwritten = rig.start_with("codex", "one").await;
    let (id, path) = (
        unwritten.id.as_str(),
        rig.home.rollout(unwritten.id.as_str()),
    );
    poll_until("the turn's end", async || {
        fs::read_to_string(&path)
            .unwrap()
            .contains("task_complete")
            .then_some(())
    })
    .await;
    // Replace the file, as an editor does when it saves. Codex keeps writing to the old file.
    fs::copy(&path, rig.home.path("copy")).unwrap();
    fs::rename(rig.home.path("copy"), &path).unwrap();
    rig.send(id, "two").await;

    let next = rig.start("three").await;
    rig.start("four").await;
    assert_eq!(
        [unwritten.pid, next.pid].map(|pid| is_alive(pid.unwrap())),
        [true, false]
    );
    assert_says(
        &rig.show(id).await.refusal.unwrap().message,
        &["last reply"],
    );
    rig.refused("reply_not_saved", &["park", id]).await;
}

#[tokio::test]
async fn a_name_and_a_pin_outlive_the_engine_and_the_pool_tells_its_memory() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let measured = rig
        .wait_for_session(id.as_str(), |session| session.memory_bytes > Some(10 << 20))
        .await;
    assert!(
        rig.status().await.pool.memory_bytes > 10 << 20,
        "{measured:?}"
    );
    rig.session(&["rename", id.as_str(), "  The 名前\n"]).await;
    rig.session(&["keep", id.as_str(), "on"]).await;
    engine.kill().await;

    let _engine = rig.serve().await;
    let again = rig.show(id.as_str()).await;
    assert_eq!(
        (again.title.as_str(), again.kept, again.memory_bytes),
        ("The 名前", true, None)
    );
    assert_eq!(rig.session(&["rename", id.as_str(), ""]).await.title, "one");
}

#[tokio::test]
async fn closing_a_new_session_that_waits_for_a_slot_keeps_its_message_as_a_draft() {
    let rig = Rig::new().await;
    rig.configure("pool.max_processes = 1");
    let (_engine, _gate) = (rig.serve().await, rig.model.hold("slow", "So far", "."));
    let (client, key) = (rig.client().await, "new".to_owned());
    let typed = SaveDraftRequest {
        key: key.clone(),
        text: Some("typed before".into()),
        images: None,
    };
    client.call(typed).await.unwrap();
    rig.session(&["new", "--agent", "claude", "slow"]).await;
    let waiting = rig
        .session(&["new", "--agent", "claude", "a long prompt"])
        .await
        .id;

    assert_says(
        &rig.run(&["close", waiting.as_str()]).await.stdout,
        &["saved as the draft"],
    );

    let draft: Message = client.call(DraftRequest { key }).await.unwrap();
    assert_eq!(
        (draft.text.as_str(), rig.list().await.len()),
        ("typed before\n\na long prompt", 1)
    );
}
