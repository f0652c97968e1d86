//! Measures the window with a long history, and while thirty sessions stream replies.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use smoor_testkit::{Desktop, Home, Reply, Screen, TestProcess, Window, eventually, is_engine};
use tokio::time::sleep;

use crate::desktop::{self, anonymous_mebibytes};
use crate::measure::{Report, median, percentile, run};
use crate::setup::{AGENTS, start_session, with_both_agents, with_closed_sessions};

/// The numbers of closed sessions in the two histories that the benchmark compares: a long one, and
/// a short one as the baseline.
const CLOSED_COUNTS: [usize; 2] = [20_000, 200];
/// The benchmark's two targets for the ratio of a figure with the long history to the same figure
/// with the short one: a limit that must hold, and a stricter goal.
const HISTORY_TARGETS: [f64; 2] = [1.25, 1.1];
const START_COUNT: usize = 7;
/// How long the app runs before its memory is read. Background indexing, copying and proving finish
/// in this time.
const SETTLE_TIME: Duration = Duration::from_secs(10);

const STREAM_COUNT: usize = 30;
const STREAM_PIECE: &str = "and `then` **more**. ";
const STREAM_INTERVAL: Duration = Duration::from_millis(50);
const TYPED_TEXT: &str = "the quick brown fox jumps over the lazy dog ";
const TYPED_REPEATS: usize = 5;
const KEY_INTERVAL: Duration = Duration::from_millis(80);
/// The length of a frame at 60 Hz, in milliseconds.
const FRAME_MS: f64 = 1_000.0 / 60.0;

/// A script that records the wall-clock time at which the frame after each key press ends. The
/// event's own timestamp is not used, because WebKit's clock for X11 events can be frames off.
const RECORD_PAINTS: &str = "window.paints = [];
    addEventListener('keydown', () => requestAnimationFrame(() =>
        setTimeout(() => paints.push(Date.now()))));";
/// A script that waits until a given number of keys have been painted, and takes their times.
const TAKE_PAINTS: &str = "const [count, done] = arguments;
    const check = () => paints.length >= count ? done(paints.splice(0)) : setTimeout(check, 50);
    check();";

/// Compares the app's start and its memory with 20,000 closed sessions and with 200.
pub(crate) async fn long_history(report: &mut Report, smoorctl: &Path) {
    let smoor = smoorctl.with_file_name("smoor");
    let mut desks = Vec::new();
    for count in CLOSED_COUNTS {
        let mut home = with_closed_sessions(count, smoorctl).await;
        let desktop = Desktop::start(&mut home).await;
        desks.push((home, desktop));
    }
    let homes = [&desks[0].0, &desks[1].0];
    rustix::fs::sync();

    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..START_COUNT {
        for (home, seconds) in homes.into_iter().zip(&mut seconds) {
            seconds.push(desktop::time_start(home, &smoor).await.until_answered);
        }
    }
    report.ratio(
        "App start until a clicked card has opened, 20,000 closed sessions (vs. 200)",
        "s",
        seconds.map(median),
        HISTORY_TARGETS,
    );

    let memory = [
        settled_memory(homes[0], &smoor).await,
        settled_memory(homes[1], &smoor).await,
    ];
    report.ratio(
        "Memory of the window, 20,000 closed sessions (vs. 200)",
        "MiB",
        memory.map(|memory| memory.web_view),
        HISTORY_TARGETS,
    );
    report.figure(
        "Memory of the window and the engine, 20,000 closed sessions (vs. 200)",
        "MiB",
        memory.map(|memory| memory.web_view + memory.app),
    );
}

/// The anonymous memory of the app's processes, in mebibytes.
#[derive(Clone, Copy)]
struct Memory {
    /// The web view's processes, which hold the page.
    web_view: f64,
    /// The engine, and the app's own process, which holds the tray and the window's frame.
    app: f64,
}

async fn settled_memory(home: &Home, smoor: &Path) -> Memory {
    let app = TestProcess::start(&mut home.command(smoor));
    eventually("the board", desktop::board_painted(&Screen::of(home))).await;
    sleep(SETTLE_TIME).await;
    let (engine, web_view): (Vec<u32>, Vec<u32>) =
        (app.descendants().into_iter()).partition(|&process| is_engine(process));
    let memory = Memory {
        web_view: anonymous_mebibytes(web_view),
        app: anonymous_mebibytes(engine.into_iter().chain([app.pid()])),
    };
    app.terminate().await;
    memory
}

/// Measures the delay of a key press in the message box while thirty sessions stream replies, one
/// of them on screen. The baseline is the same window while those sessions are idle.
pub(crate) async fn typing(report: &mut Report, smoorctl: &Path) {
    let (model, mut home) = with_both_agents().await;
    let settings = format!("pool.max_processes = {STREAM_COUNT}");
    home.write(".config/smoor/config.toml", settings);
    let endless = Reply::Endless {
        piece: STREAM_PIECE.into(),
        every: STREAM_INTERVAL,
    };
    model.on("stream", endless);
    let _desktop = Desktop::start(&mut home).await;
    let window = Window::open(&home, smoorctl.with_file_name("smoor")).await;
    window.shows("[data-column=live]", "").await;
    let mut ids = Vec::new();
    for (agent, _) in AGENTS.into_iter().cycle().take(STREAM_COUNT) {
        ids.push(start_session(&home, smoorctl, agent).await);
    }
    let open = "location.hash = '#/session/' + arguments[0]";
    window.run(open, [&ids[0]]).await;
    window.click("textarea", "").await;
    window.run(RECORD_PAINTS, []).await;
    let quiet = time_keys(&window).await;

    for id in &ids {
        run(&home, smoorctl, &["send", id, "stream"]).await;
    }
    window.shows("[data-role=assistant]", "more").await;
    let streaming = time_keys(&window).await;
    let status = run(&home, smoorctl, &["status", "--json"]).await.json();
    assert_eq!(status["pool"]["live"], STREAM_COUNT);

    for (name, percent) in [("median", 50), ("95th percentile", 95)] {
        report.figure(
            &format!("Key press delay with 30 streams, {name} (vs. 30 idle sessions)"),
            "ms",
            [&streaming, &quiet].map(|times| percentile(times.clone(), percent)),
        );
    }
    report.amount(
        "Key press delay with 30 streams, 95th percentile, in frames at 60 Hz",
        "frames",
        percentile(streaming, 95) / FRAME_MS,
        [2.0, 1.5],
    );
}

/// Types with real X11 events, and returns the milliseconds until each key was painted.
async fn time_keys(window: &Window) -> Vec<f64> {
    let text = TYPED_TEXT.repeat(TYPED_REPEATS);
    let input = window.screen.input().await;
    let mut presses = Vec::new();
    for key in text.chars() {
        presses.push(Timestamp::now().as_millisecond() as f64);
        input.type_text(&key.to_string());
        sleep(KEY_INTERVAL).await;
    }
    let paints = window.run_async(TAKE_PAINTS, vec![text.len().into()]).await;
    let paints: Vec<f64> = serde_json::from_value(paints).unwrap();
    assert_eq!(paints.len(), presses.len());
    let delays = paints.into_iter().zip(presses);
    delays.map(|(paint, press)| paint - press).collect()
}
