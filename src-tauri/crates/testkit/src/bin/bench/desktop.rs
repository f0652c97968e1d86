//! Measures what the desktop app costs to start, to leave open and to scroll.

use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use procfs::process::Process;
use smoor_testkit::{Desktop, Home, Screen, TestProcess, Transcript, Window, eventually};
use tokio::time::sleep;

use crate::measure::{Report, median, run};
use crate::setup::with_closed_sessions;

const START_COUNT: usize = 9;
const SETTLE_TIME: Duration = Duration::from_secs(15);
const IDLE_TIME: Duration = Duration::from_secs(60);
const PIXEL_POLL_INTERVAL: Duration = Duration::from_millis(5);
const CARDS_WITH_COUNTDOWN: usize = 4;
const MANY_CARDS: usize = 20_000;
/// The x coordinate of a line of pixels down the right edge of the Closed column's cards. On a
/// session's page, the same line crosses the details panel.
const PROBE_X: i16 = 1_236;
/// The x coordinate of the click on a card. At `PROBE_X`, the overlay scrollbar would take it.
const CLICK_X: i16 = 1_150;
/// The y coordinate where the board's columns begin, below the header and the toolbar.
const COLUMNS_TOP: i16 = 110;
/// The background of a card, in the light theme.
const CARD_COLOUR: u32 = 0xffffff;
/// The background of a column and of the details panel, in the light theme.
const PANEL_COLOUR: u32 = 0xeeeae3;

/// A script that scrolls the Closed column by half a screen per frame, and returns the duration of
/// each frame in milliseconds.
const TIME_SCROLL_FRAMES: &str = "const [done] = arguments, times = [];
    const view = document.querySelector('[data-column=closed] [data-cards]');
    const step = (before) => requestAnimationFrame(() => {
        const now = performance.now();
        view.scrollTop += view.clientHeight / 2;
        if (times.push(now - before) < 300) step(now); else done(times);
    });
    step(performance.now());";

/// Measures the app's start-up time, idle CPU use and memory, on the history in `home`.
pub(crate) async fn app(report: &mut Report, home: &mut Home, smoorctl: &Path) {
    for _ in 0..CARDS_WITH_COUNTDOWN {
        let hour = serde_json::json!({"ephemeral_1h_input_tokens": 50_000});
        let transcript = Transcript::new(home.path(""))
            .at(Timestamp::now())
            .prompt("Recent")
            .cached_reply(0, 50_000);
        home.save(&transcript.edited("cache_read", |line| {
            line["message"]["usage"]["cache_creation"] = hour
        }));
    }
    run(home, smoorctl, &["sync"]).await;
    let desktop = Desktop::start(home).await;
    let _tray = desktop.tray().await;
    let screen = Screen::of(home);
    let smoor = smoorctl.with_file_name("smoor");
    let mut starts = Vec::new();
    for _ in 0..START_COUNT {
        starts.push(time_start(home, &smoor).await);
    }
    report.measurement(
        "App start until the board is painted",
        "s",
        median(starts.iter().map(|start| start.until_painted)),
    );
    report.measurement(
        "App start until a clicked card has opened",
        "s",
        median(starts.iter().map(|start| start.until_answered)),
    );

    let app = TestProcess::start(&mut home.command(&smoor));
    let pids = || app.descendants().into_iter().chain([app.pid()]);
    let mebibytes = || anonymous_mebibytes(pids());
    let cpu_seconds = || {
        let ticks = |process: Process| process.stat().ok().map(|stat| stat.utime + stat.stime);
        sum_over(pids(), ticks) / procfs::ticks_per_second() as f64
    };
    sleep(SETTLE_TIME).await;
    let before = cpu_seconds();
    sleep(IDLE_TIME).await;
    let after = cpu_seconds();
    report.amount(
        "CPU use of the idle window (share of one core)",
        "%",
        100.0 * (after - before) / IDLE_TIME.as_secs_f64(),
        [1.0, 0.3],
    );
    report.amount(
        "Memory with the window open",
        "MiB",
        mebibytes(),
        [180.0, 150.0],
    );
    screen.close().await;
    sleep(SETTLE_TIME).await;
    report.amount("Memory in the tray", "MiB", mebibytes(), [75.0, 60.0]);
}

/// Compares the time of a frame while scrolling through 20,000 closed cards and through 2,000.
pub(crate) async fn many_cards(report: &mut Report, smoorctl: &Path) {
    let mut times = [0.0; 2];
    for (count, time) in [MANY_CARDS, MANY_CARDS / 10].into_iter().zip(&mut times) {
        let mut home = with_closed_sessions(count, smoorctl).await;
        let _desktop = Desktop::start(&mut home).await;
        let window = Window::open(&home, smoorctl.with_file_name("smoor")).await;
        window
            .shows("[data-column=closed] [data-session]", "")
            .await;
        sleep(SETTLE_TIME).await;
        let frames = window.run_async(TIME_SCROLL_FRAMES, Vec::new()).await;
        *time = median(serde_json::from_value::<Vec<f64>>(frames).unwrap());
    }
    report.ratio(
        "Frame time scrolling 20,000 closed cards (vs. 2,000)",
        "ms",
        times,
        [1.5, 1.1],
    );
}

/// The seconds from the app's start until the board is painted, and until a clicked card's page is
/// painted.
pub(crate) struct StartTimes {
    pub until_painted: f64,
    /// The seconds from the app's start until a session's page is painted, if its card is clicked
    /// as soon as it appears.
    pub until_answered: f64,
}

/// Starts the app, clicks its first closed card, and stops the app again.
pub(crate) async fn time_start(home: &Home, smoor: &Path) -> StartTimes {
    let screen = Screen::of(home);
    let start = Instant::now();
    let app = TestProcess::start(&mut home.command(smoor));
    eventually("the board", board_painted(&screen)).await;
    let until_painted = start.elapsed().as_secs_f64();
    click_first_closed_card(&screen).await;
    eventually("the session's page", session_page_painted(&screen)).await;
    let until_answered = start.elapsed().as_secs_f64();
    app.terminate().await;
    sleep(Duration::from_secs(1)).await;
    StartTimes {
        until_painted,
        until_answered,
    }
}

/// Returns the anonymous memory of these processes together.
pub(crate) fn anonymous_mebibytes(pids: impl IntoIterator<Item = u32>) -> f64 {
    sum_over(pids, |process| process.status().ok()?.rssanon) / 1_024.0
}

/// Adds up a figure of each process. A process that has exited counts as nothing.
fn sum_over(pids: impl IntoIterator<Item = u32>, figure: fn(Process) -> Option<u64>) -> f64 {
    let figures = pids
        .into_iter()
        .filter_map(|pid| figure(Process::new(pid.cast_signed()).ok()?));
    figures.sum::<u64>() as f64
}

/// Waits until the screen shows cards in the Closed column.
pub(crate) async fn board_painted(screen: &Screen) {
    while screen.count_below(PROBE_X, CARD_COLOUR) <= 200
        || screen.count_below(PROBE_X, PANEL_COLOUR) <= 20
    {
        sleep(PIXEL_POLL_INTERVAL).await;
    }
}

/// Clicks once, with a real X11 event, just inside the top edge of the first closed card.
async fn click_first_closed_card(screen: &Screen) {
    let line = screen.pixels((PROBE_X, COLUMNS_TOP), (1, 600)).await;
    let card_top = line
        .chunks(4)
        .position(|pixel| pixel[..3] == CARD_COLOUR.to_le_bytes()[..3])
        .expect("the board shows a card");
    let input = screen.input().await;
    input.point_at((CLICK_X, COLUMNS_TOP + card_top as i16 + 4));
    input.click();
}

/// Waits until a session's details panel has taken the place of the cards on the screen.
async fn session_page_painted(screen: &Screen) {
    while screen.count_below(PROBE_X, PANEL_COLOUR) <= 400 {
        sleep(PIXEL_POLL_INTERVAL).await;
    }
}
