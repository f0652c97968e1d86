//! Audits every screen for accessibility, and for overflow in the narrowest window.

use std::fs;
use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{DemoTour, Home};

use crate::rig::SMOOR;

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
const HAS_OVERFLOW: &str = "return [...document.querySelectorAll('body, header, main')]
    .some((element) => element.scrollWidth > element.clientWidth)";
const IS_DARK: &str = "return matchMedia('(prefers-color-scheme: dark)').matches";

#[tokio::test]
async fn axe_finds_nothing_serious_and_nothing_overflows_the_narrowest_window() {
    let axe = fs::read_to_string(AXE_PATH).unwrap();
    let mut findings = Vec::new();
    for (theme, is_dark) in [("Adwaita", false), ("Adwaita:dark", true)] {
        let mut home = Home::empty();
        let demo = DemoTour::start(&mut home, Path::new(SMOOR), theme).await;
        let window = &demo.window;
        assert_eq!(window.run(IS_DARK, []).await, is_dark);
        window.run(&axe, []).await;
        window.resize(900, 600).await;
        demo.tour(async |screen| {
            let violations = window.run_async(FIND_VIOLATIONS, Vec::new()).await;
            if violations != json!([]) {
                findings.push(format!("{theme} {screen}: {violations:#}"));
            }
            if window.run(HAS_OVERFLOW, []).await != false {
                findings.push(format!("{theme} {screen}: the content overflows"));
            }
        })
        .await;
    }
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}
