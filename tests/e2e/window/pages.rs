//! Every page, on a day's board.

use std::path::{Path, PathBuf};
use std::{env, fs};

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{Desktop, Reply, Window};

use super::{CONTROL, ESCAPE};
use crate::rig::Rig;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const AUDIT: &str = "const done = arguments[0], isSerious = (it) => ['serious', 'critical'].includes(it.impact);
    axe.run({resultTypes: ['violations']}).then(({violations}) => done(violations.filter(isSerious).flatMap(
        ({id, nodes}) => nodes.map(({html, failureSummary}) => [id, html, failureSummary]))))";

/// Returns the window, and a session to open.
pub(super) async fn a_day(theme: &str) -> (Window, String, Desktop, Rig) {
    let mut rig = Rig::with_codex().await;
    smoor_engine::demo::write_history(&rig.home.path(""), Timestamp::now()).unwrap();
    rig.configure("budget.day_usd = 60");
    rig.model.start_caching();
    rig.home.set("GTK_THEME", theme);
    let desktop = rig.desktop().await;
    let window = rig.window().await;
    let ids: Vec<String> = rig
        .list()
        .await
        .into_iter()
        .map(|session| session.id.to_string())
        .collect();
    rig.model.on(
        "Run it twenty times",
        Reply::bash("cargo test --package checkout"),
    );
    rig.model.on(
        "Which would you choose?",
        Reply::Text("A token bucket for each key, since bursts are usual here.".into()),
    );
    for (id, prompt) in [
        (&ids[0], "Run it twenty times"),
        (&ids[1], "Which would you choose?"),
    ] {
        rig.session(&["restore", id]).await;
        rig.send(id, prompt).await;
    }
    rig.session(&["warm", &ids[1], "auto"]).await;
    for id in &ids[2..5] {
        rig.session(&["restore", id, "--parked"]).await;
    }
    rig.sync().await;
    (window, ids[0].clone(), desktop, rig)
}

async fn each_page(window: &Window, id: &str, mut look: impl AsyncFnMut(&str)) {
    let session = format!("/session/{id}");
    let pages = [
        ("board", "/", "[data-session]", ", verified"),
        ("session", &session, "[data-prompt]:enabled", "cargo test"),
        ("spend", "/spend", "[data-warm]", "Net"),
        ("settings", "/settings", "main", "Add a price"),
        ("diagnostics", "/diagnostics", "main", "is sound"),
        ("shortcuts", "/shortcuts", "main", "Ctrl+J"),
        ("new", "/new", "dialog select[name=model] option", "Opus"),
    ];
    for (name, fragment, selector, text) in pages {
        window.run("location.hash = arguments[0]", [fragment]).await;
        window.shows(selector, text).await;
        look(name).await;
    }
    window.click("dialog button", "Cancel").await;
    window.type_into("input[name=search]", "worker").await;
    window.shows("[data-hit]", "worker").await;
    look("search").await;
    window.press(ESCAPE).await;
    window.press(&format!("{CONTROL}p")).await;
    window.shows("[role=option]", "New session").await;
    look("palette").await;
    window.press(ESCAPE).await;
}

#[tokio::test]
async fn axe_finds_nothing_serious_and_nothing_overflows_the_narrowest_window() {
    let axe =
        fs::read_to_string(Path::new(ROOT).join("ui/node_modules/axe-core/axe.min.js")).unwrap();
    let mut findings = Vec::new();
    for (theme, is_dark) in [("Adwaita", false), ("Adwaita:dark", true)] {
        let (window, id, _desktop, _rig) = a_day(theme).await;
        assert_eq!(
            window
                .run(
                    "return matchMedia('(prefers-color-scheme: dark)').matches",
                    []
                )
                .await,
            is_dark
        );
        window.run(&axe, []).await;
        window.resize(900, 600).await;
        let audit = async |name: &str| {
            let overflows = "return [...document.querySelectorAll('body, header, main')].some((it) => it.scrollWidth > it.clientWidth)";
            let found = json!([
                window.run_async(AUDIT, Vec::new()).await,
                window.run(overflows, []).await
            ]);
            findings.extend(
                (found != json!([[], false])).then(|| format!("{theme} {name}: {found:#}")),
            );
        };
        each_page(&window, &id, audit).await;
    }
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}

#[tokio::test]
#[ignore = "`scripts/screenshots` runs it"]
async fn pictures() {
    let all = env::var_os("SMOOR_PICTURES")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    for (theme, tone, in_readme) in [
        ("Adwaita:dark", "dark", &["board", "session"][..]),
        ("Adwaita", "light", &["spend"]),
    ] {
        let (window, id, _desktop, _rig) = a_day(theme).await;
        for &(width, height) in if all.is_some() {
            &[(900, 600), (1_440, 860), (3_840, 2_160)][..]
        } else {
            &[(1_440, 860)]
        } {
            window.resize(width, height).await;
            let take = async |name: &str| {
                let own = all
                    .as_ref()
                    .map(|folder| folder.join(format!("{name}-{tone}-{width}.png")));
                if let Some(path) = own.or(in_readme
                    .contains(&name)
                    .then(|| Path::new(ROOT).join(format!("docs/{name}.png"))))
                {
                    fs::write(path, window.picture().await).unwrap();
                }
            };
            each_page(&window, &id, take).await;
        }
    }
}
