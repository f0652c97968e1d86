//! The list view, the project filter and the folder field.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{Reply, Transcript, Window};

use super::accessibility::FIND_OVERFLOWS;
use super::{CONTROL, DOWN, ENTER, ESCAPE, wait_until_true};
use crate::rig::Rig;

/// Saves a closed session in each of four folders, which make up three projects, and in one folder
/// that is gone. The sessions in `shop` are the cheapest one by one, and the dearest together.
async fn save_history(rig: &Rig) {
    rig.commit_project().await;
    let add_worktree = ["worktree", "add", "--detach", ".claude/worktrees/113"];
    rig.git(&rig.project, &add_worktree).await;
    for (folder, prompts) in [
        ("shop/src", &["in a subfolder", "needle"][..]),
        ("shop/.claude/worktrees/113", &["in a worktree", "needle"]),
        ("work/api", &["at work", "needle", "more"]),
        ("oss/api", &["in the open", "needle", "more"]),
        ("gone/cwd", &["gone"]),
    ] {
        rig.home
            .save(&Transcript::of(rig.home.folder(folder), prompts));
    }
    fs::remove_dir_all(rig.home.path("gone")).unwrap();
}

/// Waits until the elements that match `selector` have exactly these texts.
async fn wait_for_texts(window: &Window, selector: &str, texts: &[&str]) {
    let found =
        format!("[...document.querySelectorAll('{selector}')].map((node) => node.innerText)");
    wait_until_true(window, &format!("{found}.join() === '{}'", texts.join(","))).await;
}

async fn choose_project(window: &Window, name: &str) {
    window.click("[data-project-filter]", "").await;
    window.shows("[role=option]", name).await;
    window.type_into("input[name=project]", name).await;
    window
        .shows("[role=option][aria-selected=true]", name)
        .await;
    window.type_into("input[name=project]", ENTER).await;
    window.shows("[data-project-filter]", name).await;
}

#[tokio::test]
async fn the_list_groups_and_sorts_sessions_and_answers_prompts_as_the_board_does() {
    let mut rig = Rig::new().await;
    save_history(&rig).await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("[data-view=list]", "").await;
    window.shows("[data-list]", "No sessions are open").await;

    let command = format!("touch {}-allowed", "long".repeat(40));
    rig.model.on("run it", Reply::command("claude", &command));
    let blocked = rig.start("run it").await;
    let row = format!("[data-list] [data-session='{}']", blocked.id);
    window.shows(&format!("{row} button"), "Show").await;
    assert_eq!(window.texts("[data-allow]").await, [""; 0]);

    window.click("input[name=closed]", "").await;
    let projects = "[data-project] .name";
    wait_for_texts(&window, projects, &["shop", "cwd", "oss/api", "work/api"]).await;
    window.shows("[data-project]", "3 sessions").await;
    assert_eq!(window.texts("[data-session] a").await[0], "run it");

    window.click("[role=columnheader] button", "Session").await;
    wait_for_texts(&window, projects, &["cwd", "oss/api", "shop", "work/api"]).await;
    window.click("[role=columnheader] button", "Session").await;
    window.reload().await;
    window.shows("[aria-sort=descending]", "Session").await;
    wait_for_texts(&window, projects, &["work/api", "shop", "oss/api", "cwd"]).await;

    // A collapsed project still counts its blocked session, and Ctrl+J opens the project.
    window.resize(640, 600).await;
    window.click("[data-project] button", "shop").await;
    window
        .shows("[data-project] [data-kind=blocked]", "1")
        .await;
    assert_eq!(window.texts(&row).await, [""; 0]);
    window.press(&format!("{CONTROL}j")).await;
    window
        .shows(&format!("{row} [data-prompt]"), &command)
        .await;
    window
        .shows(&format!("{row} [data-allow]:enabled"), "")
        .await;
    window.press("y").await;
    rig.wait_for_session(blocked.id.as_str(), |session| {
        !session.in_turn && session.prompts.is_empty()
    })
    .await;
    assert!(rig.project.join(&command["touch ".len()..]).exists());

    window.press(DOWN).await;
    window.shows("[data-session].cursor", "in a worktree").await;
    wait_until_true(&window, "document.activeElement.matches('.cursor a')").await;
    window.press("x").await;
    window.shows("[data-selection]", "1 selected").await;
    window.press("p").await;
    window.shows("[data-session].cursor", "Parked").await;
}

#[tokio::test]
async fn every_screen_filters_by_repository_and_the_folder_field_suggests_what_exists() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    save_history(&rig).await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-column=closed] h2", "5").await;
    choose_project(&window, "shop").await;
    window.shows("[data-column=closed] h2", "2").await;

    window.run("location.hash = '#/spend'", []).await;
    window.click("select[name=period] option", "All time").await;
    window.shows("[data-page=spend]", "in 5 sessions").await;
    let projects = window.shows("[data-table=project]", "work/api").await;
    assert!(
        projects.contains("oss/api") && !projects.contains("113"),
        "{projects}"
    );
    choose_project(&window, "shop").await;
    window.shows("[data-page=spend]", "in 2 sessions").await;

    window.type_into("input[name=search]", "needle").await;
    window.shows("[data-hit]", "at work").await;
    choose_project(&window, "shop").await;
    wait_until_true(
        &window,
        "document.querySelectorAll('[data-hit]').length === 2",
    )
    .await;
    window.shows("[data-hit]", "in a worktree").await;

    window.run("location.hash = '#/new'", []).await;
    window.shows("[data-recent]", "shop").await;
    let mut recent = window.texts("[data-recent] button").await;
    recent.sort();
    assert_eq!(recent, ["oss/api", "shop", "work/api"]);
    let field = "input[name=folder]";
    window.type_into(field, "~/wo").await;
    window.shows("[role=option]", "~/work/").await;
    window.type_into(field, &format!("{DOWN}{ENTER}")).await;
    window.click("[role=option]", "~/work/api/").await;
    wait_until_true(
        &window,
        &format!("document.querySelector('{field}').value === '~/work/api/'"),
    )
    .await;

    // Escape closes the suggestions, and leaves the dialog open.
    window.type_into(field, "../").await;
    window.shows("[role=option]", "api").await;
    window.type_into(field, ESCAPE).await;
    window
        .shows(&format!("dialog[open] {field}[aria-expanded=false]"), "")
        .await;
}

#[tokio::test]
async fn two_hundred_projects_with_long_names_and_titles_fit_a_narrow_window() {
    let mut rig = Rig::new().await;
    let titles = ["unbroken", "修复测试", "إصلاح "].map(|word| word.repeat(30));
    for (number, title) in (0..200).zip(titles.iter().cycle()) {
        let folder = rig.home.folder(&format!("p{number}-{}", "long".repeat(30)));
        let transcript = Transcript::new(folder).at("2020-03-01T12:00:00Z".parse().unwrap());
        rig.home.save(&transcript.turn(title));
    }
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.resize(640, 600).await;
    let assert_fits = async |screen: &str| {
        assert_eq!(window.run(FIND_OVERFLOWS, []).await, json!([]), "{screen}");
    };
    window.shows("[data-column=closed] h2", "200").await;
    assert_fits("board").await;

    window.click("nav a", "Spend").await;
    window.shows("h1", "Spend").await;
    window.click("[data-project-filter]", "").await;
    window.shows("[role=option]", "-long").await;
    assert_fits("project picker").await;
    window.press(ESCAPE).await;

    window.click("nav a", "Sessions").await;
    window.click("[data-view=list]", "").await;
    window.click("input[name=closed]", "").await;
    window.shows("[data-project]", "-long").await;
    assert_fits("list").await;

    choose_project(&window, "p199-").await;
    window.shows("[data-project]", "p199-").await;
    wait_until_true(
        &window,
        "document.querySelectorAll('[data-session]').length === 1",
    )
    .await;
    window.click("[data-session] a", "修复").await;
    window.shows("main", "Mar 2020").await;
    assert_fits("session").await;
}
