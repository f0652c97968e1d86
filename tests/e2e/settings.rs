//! A change of agents or prices reaches an engine that is running.

use std::fs;
use std::path::Path;

use pretty_assertions::assert_eq;
use smoor_api::SpendRow;
use smoor_core::session::State;
use smoor_testkit::Transcript;

use crate::rig::Rig;

#[tokio::test]
async fn a_new_price_changes_the_cards_the_day_and_the_report_and_so_does_its_removal() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let session = rig.start("one").await;
    let (id, listed) = (session.id.as_str(), session.cost_usd);
    rig.configure(&format!("[[prices]]\nmodel = {:?}\ninput = 0\noutput = 0", session.model.unwrap()));
    rig.becomes(id, |it| it.cost_usd == Some(0.0)).await;
    rig.pushed("a free day", |board| (board.status.as_ref()?.today_usd == 0.0).then_some(())).await;
    assert_eq!(rig.json::<Vec<SpendRow>>(0, &["spend"]).await[0].cost_usd, Some(0.0));
    rig.configure("");
    assert_eq!(rig.becomes(id, |it| it.cost_usd > Some(0.0)).await.cost_usd, listed);
}

#[tokio::test]
async fn a_new_home_is_read_and_followed_and_a_new_path_starts_the_next_session() {
    let rig = Rig::new().await;
    let moved = rig.home.folder("elsewhere").join("claude");
    fs::rename(rig.home.path("bin/claude"), moved).unwrap();
    let at_work = Transcript::of(&rig.project, &["one"]);
    let save = |it: &Transcript| rig.home.write(Path::new("work").join(it.place()), it.text());
    save(&at_work);
    let _engine = rig.serve().await;
    assert_eq!(rig.list().await, []);
    rig.refused("agent_missing", &["new", "--agent", "claude", "hello"]).await;

    rig.configure("[agents.claude]\npath = '~/elsewhere/claude'\nhomes = ['~/work']");
    rig.becomes(at_work.id(), |it| it.cost_usd == Some(0.044)).await;
    save(&at_work.clone().turn("two"));
    rig.becomes(at_work.id(), |it| it.cost_usd == Some(0.088)).await;
    assert_eq!(rig.start("hello").await.state, State::Idle);
}
