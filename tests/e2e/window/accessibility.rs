//! Audits every screen for accessibility, and for sideways overflow, in both themes and at the
//! narrowest and the default width.

use std::fs;
use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{DemoTour, Home, Window};

use super::terminal::SCREEN;
use super::{open_session, wait_until_true};
use crate::rig::{Rig, SMOOR};

const AXE_PATH: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/ui/node_modules/axe-core/axe.min.js"
);
/// A script that returns the serious and critical violations that axe-core finds.
const FIND_VIOLATIONS: &str = "const [done] = arguments;
    const isSerious = ({impact}) => ['serious', 'critical'].includes(impact);
    const describe = ({id, nodes}) => nodes.map((node) => [id, node.html, node.failureSummary]);
    axe.run({resultTypes: ['violations']})
        .then(({violations}) => done(violations.filter(isSerious).flatMap(describe)))";
/// A script that returns the parts of the layout whose content is too wide for them. Only a code
/// block, a table in a message and a text field may scroll sideways.
pub(super) const FIND_OVERFLOWS: &str = "const scrolls = (element) =>
        ['auto', 'scroll'].includes(getComputedStyle(element).overflowX)
        && !element.matches('pre, table, textarea');
    return [...document.querySelectorAll('body, body *')]
        .filter((element) => element.matches('body, header, main, section') || scrolls(element))
        .filter((element) => element.scrollWidth > element.clientWidth)
        .map((element) => element.cloneNode().outerHTML)";
const SIZES: [(u32, u32); 2] = [(640, 600), (1_280, 800)];
const IS_DARK: &str = "return matchMedia('(prefers-color-scheme: dark)').matches";

#[tokio::test]
async fn axe_finds_nothing_serious_and_nothing_overflows_in_the_light_theme() {
    audit_every_screen("Adwaita", false).await;
}

#[tokio::test]
async fn axe_finds_nothing_serious_and_nothing_overflows_in_the_dark_theme() {
    audit_every_screen("Adwaita:dark", true).await;
}

/// The demo has no terminals, so a real agent fills the Terminal tab.
#[tokio::test]
async fn axe_finds_nothing_serious_and_nothing_overflows_in_the_terminal_tab() {
    let mut rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let session = rig
        .session(&["new", "--agent", "claude", "--terminal", "--wait", "one"])
        .await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    open_session(&window, session.id.as_str()).await;
    window.run(&fs::read_to_string(AXE_PATH).unwrap(), []).await;

    let mut findings = Vec::new();
    for (theme, text_colour) in [("light", "rgb(38, 33, 27)"), ("dark", "rgb(240, 235, 228)")] {
        rig.configure(&format!("theme = \"{theme}\""));
        window.shows(SCREEN, "Reply to: one").await;
        let colour = format!("getComputedStyle(document.querySelector({SCREEN:?})).color");
        wait_until_true(&window, &format!("{colour} === {text_colour:?}")).await;
        for (width, height) in SIZES {
            window.resize(width, height).await;
            findings.extend(audit(&window, &format!("{theme} at {width} px")).await);
        }
    }
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}

/// Returns what is wrong with the screen that the window shows. axe-core must have been loaded.
async fn audit(window: &Window, screen: &str) -> Vec<String> {
    let violations = window.run_async(FIND_VIOLATIONS, Vec::new()).await;
    let overflows = window.run(FIND_OVERFLOWS, []).await;
    [("has violations", violations), ("overflows", overflows)]
        .into_iter()
        .filter(|(_, found)| *found != json!([]))
        .map(|(problem, found)| format!("{screen} {problem}: {found:#}"))
        .collect()
}

async fn audit_every_screen(gtk_theme: &str, is_dark: bool) {
    let mut home = Home::empty();
    let demo = DemoTour::start(&mut home, Path::new(SMOOR), gtk_theme).await;
    let window = &demo.window;
    assert_eq!(window.run(IS_DARK, []).await, is_dark);
    window.run(&fs::read_to_string(AXE_PATH).unwrap(), []).await;

    let mut findings = Vec::new();
    for (width, height) in SIZES {
        window.resize(width, height).await;
        demo.tour(async |screen| {
            findings.extend(audit(window, &format!("{screen} at {width} px")).await);
        })
        .await;
    }
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}
