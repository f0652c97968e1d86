//! A running engine applies changes to its settings, and a mistake in them turns no safeguard off.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use pretty_assertions::assert_eq;
use smoor_api::SpendRow;
use smoor_core::session::State;
use smoor_testkit::Transcript;

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_new_price_changes_the_cards_the_day_and_the_report_and_so_does_its_removal() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let session = rig.start("one").await;
    let (id, listed) = (session.id.as_str(), session.cost_usd);
    rig.configure(&format!(
        "[[prices]]\nmodel = {:?}\ninput = 0\noutput = 0",
        session.model.unwrap()
    ));
    rig.wait_for_session(id, |session| session.cost_usd == Some(0.0))
        .await;
    rig.wait_for_board("a free day", |board| {
        (board.status.as_ref()?.today_usd == 0.0).then_some(())
    })
    .await;
    assert_eq!(
        rig.json::<Vec<SpendRow>>(0, &["spend"]).await[0].cost_usd,
        Some(0.0)
    );
    rig.configure("");
    assert_eq!(
        rig.wait_for_session(id, |session| session.cost_usd > Some(0.0))
            .await
            .cost_usd,
        listed
    );
}

#[tokio::test]
async fn a_new_home_is_read_and_followed_and_a_new_path_starts_the_next_session() {
    let rig = Rig::new().await;
    let moved = rig.home.folder("elsewhere").join("claude");
    fs::rename(rig.home.path("bin/claude"), moved).unwrap();
    let at_work = Transcript::of(&rig.project, &["one"]);
    let save = |transcript: &Transcript| {
        rig.home.write(
            Path::new("work").join(transcript.relative_path()),
            transcript.text(),
        )
    };
    save(&at_work);
    let _engine = rig.serve().await;
    assert_eq!(rig.list().await, []);
    rig.refused("agent_missing", &["new", "--agent", "claude", "hello"])
        .await;

    rig.configure("[agents.claude]\npath = '~/elsewhere/claude'\nhomes = ['~/work']");
    rig.wait_for_session(at_work.id(), |session| session.cost_usd == Some(0.044))
        .await;
    save(&at_work.clone().turn("two"));
    rig.wait_for_session(at_work.id(), |session| session.cost_usd == Some(0.088))
        .await;
    assert_eq!(rig.start("hello").await.state, State::Idle);
}

#[tokio::test]
async fn a_mistake_at_a_start_keeps_the_budget_the_homes_and_a_vault_that_is_off() {
    let mut rig = Rig::new().await;
    let good =
        "[budget]\nday_usd = 0.01\n[vault]\nscope = 'off'\n[agents.claude]\nhomes = ['~/work']\n";
    rig.configure(good);
    rig.drop_privileges();
    let engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let send = ["send", id.as_str(), "--wait", "two"];
    engine.terminate().await;

    let path = rig.home.path(".config/smoor/config.toml");
    let mistakes: [&dyn Fn(); 5] = [
        &|| rig.configure(&format!("{good}[pool]\npark_after = 45")),
        &|| {
            rig.configure(
                &good
                    .replace("[budget]", "[budgt]")
                    .replace("scope", "scop")
                    .replace("homes", "home"),
            )
        },
        &|| rig.configure(&good.replace(']', "")),
        &|| fs::set_permissions(&path, fs::Permissions::from_mode(0o000)).unwrap(),
        &|| {
            fs::remove_file(&path)
                .and_then(|()| symlink("unmounted/config.toml", &path))
                .unwrap()
        },
    ];
    for make_mistake in mistakes {
        make_mistake();
        let at_work = Transcript::of(&rig.project, &["private"]);
        rig.home.write(
            Path::new("work").join(at_work.relative_path()),
            at_work.text(),
        );
        rig.home.give_files_to_user();
        let engine = rig.serve().await;
        assert_says(
            &rig.status().await.notices.join(" "),
            &["config.toml", "last good settings"],
        );
        rig.refused("over_budget", &send).await;
        rig.sync().await;
        assert_eq!(rig.show(at_work.id()).await.title, "private");
        let data: Vec<_> = rig.home.files(".local/share/smoor").collect();
        assert!(
            data.iter()
                .all(|file| file.extension().is_none_or(|extension| extension != "zst")),
            "{data:?}"
        );
        engine.terminate().await;
    }

    fs::remove_file(&path).unwrap();
    rig.configure("font = 'large'");
    let _engine = rig.serve().await;
    assert_eq!(
        rig.session(&send).await.last_reply.unwrap(),
        "Reply to: two"
    );
}
