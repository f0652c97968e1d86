//! Measures the real window with a long conversation.

use std::path::Path;
use std::time::Duration;

use procfs::process::Process;
use serde_json::json;
use smoor_testkit::{Desktop, Home, Transcript, Window};
use tokio::time::sleep;

use crate::REPEATS;
use crate::measure::{Report, median, run};

const LONG_TURNS: usize = 5_000;
const REPLY: &str = "I changed **two** things in `cart.rs`:\n\n- it waits for the commit\n\
    - it no longer sleeps\n\n```rust\nevents.wait_for(Event::Committed).await?;\n```\n\n";

/// A script that opens a session, and returns the milliseconds until the frame after the one that
/// has a given text in view.
const TIME_OPENING: &str = "const [id, text, done] = arguments, began = performance.now();
    location.hash = '#/session/' + id;
    const log = () => document.querySelector('[role=log]');
    const isInView = (reply) => reply.textContent.includes(text)
        && getComputedStyle(reply).visibility === 'visible'
        && reply.getBoundingClientRect().top < log().getBoundingClientRect().bottom;
    const look = () => [...document.querySelectorAll('[data-role=assistant]')].some(isInView)
        ? setTimeout(() => done(performance.now() - began)) : requestAnimationFrame(look);
    requestAnimationFrame(look);";
/// A script that scrolls up by one screen per frame, until a given turn has been drawn.
const SCROLL_UP: &str = "const [turn, done] = arguments;
    const view = document.querySelector('[role=log]');
    const step = () => {
        const numbers = [...view.querySelectorAll('[data-role=user]')]
            .map((element) => parseInt(element.textContent));
        if (Math.min(...numbers) <= turn) return done();
        view.dispatchEvent(new WheelEvent('wheel', {deltaY: -1, bubbles: true}));
        view.scrollTop -= view.clientHeight;
        requestAnimationFrame(step);
    };
    step();";

/// Measures how opening time and memory use grow with the length of a conversation.
pub(crate) async fn reading(report: &mut Report, smoorctl: &Path) {
    let mut home = Home::empty();
    let [long, short] = [LONG_TURNS, 10].map(|turns| {
        let turn = |all: Transcript, number: usize| {
            let call = format!("{turns}-{number}");
            all.prompt(&format!("{number} Fix it"))
                .call(&call, &call)
                .result(&call)
                .reply(&format!("{REPLY}Done {number}."))
        };
        let transcript = (0..turns).fold(Transcript::new(home.path("")), turn);
        home.save(&transcript);
        vec![
            json!(transcript.id()),
            json!(format!("Done {}.", turns - 1)),
        ]
    });
    run(&home, smoorctl, &["sync"]).await;
    let _desktop = Desktop::start(&mut home).await;
    let window = Window::open(&home, smoorctl.with_file_name("smoor")).await;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..REPEATS {
        for (session, times) in [&long, &short].into_iter().zip(&mut times) {
            window.run("location.hash = '#/'", []).await;
            window.shows("[data-column=closed]", "Fix it").await;
            sleep(Duration::from_millis(500)).await;
            times.push(
                window
                    .run_async(TIME_OPENING, session.clone())
                    .await
                    .as_f64()
                    .unwrap(),
            );
        }
    }
    report.ratio(
        "Opening a session of 5,000 turns (vs. 10 turns)",
        "ms",
        times.map(median),
        [2.0, 1.25],
    );

    window.run_async(TIME_OPENING, long).await;
    let mut megabytes = Vec::new();
    for turn in [LONG_TURNS * 4 / 5, 0] {
        window.run_async(SCROLL_UP, vec![json!(turn)]).await;
        let anonymous_kb = |pid: u32| Process::new(pid.cast_signed()).ok()?.status().ok()?.rssanon;
        let kilobytes: u64 = window
            .processes()
            .into_iter()
            .filter_map(anonymous_kb)
            .sum();
        megabytes.push(kilobytes as f64 / 1e3);
    }
    report.ratio(
        "Memory after scrolling 5,000 turns (vs. 1,000)",
        "MB",
        [megabytes[1], megabytes[0]],
        [1.2, 1.05],
    );
}
