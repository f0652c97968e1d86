//! What the app costs to start and to leave open, beside the same shell with an empty page.

use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use procfs::process::Process;
use smoor_testkit::{Desktop, Home, Screen, TestProcess, Transcript, Window, eventually};
use tokio::time::sleep;

use crate::measure::{Report, median, run};

const STARTS: usize = 9;
const SETTLE: Duration = Duration::from_secs(15);
const IDLE_TIME: Duration = Duration::from_secs(60);
const COUNTDOWNS: usize = 4;
const MANY: usize = 20_000;
/// Down the right edge of the closed cards, in the light theme.
const CARDS: (i16, u32, u32) = (1_236, 0xffffff, 0xeeeae3);
const BLANK: u32 = 0xff00ff;

/// Half a screen a frame. It gives the time of each.
const SCROLL: &str =
    "const done = arguments[0], view = document.querySelector('[data-column=closed] [data-cards]'), times = [];
    const step = (before) => requestAnimationFrame(() => {
        const now = performance.now();
        view.scrollTop += view.clientHeight / 2;
        if (times.push(now - before) < 300) step(now); else done(times);
    });
    step(performance.now());";

/// `home` has been scanned.
pub(crate) async fn app(report: &mut Report, home: &mut Home, smoorctl: &Path) {
    for _ in 0..COUNTDOWNS {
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
    let (_tray, screen, smoor) = (
        desktop.tray().await,
        Screen::of(home),
        smoorctl.with_file_name("smoor"),
    );
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..STARTS {
        for (is_blank, times) in [false, true].into_iter().zip(&mut times) {
            let (start, app) = (
                Instant::now(),
                TestProcess::start(home.command(&smoor).args(is_blank.then_some("--blank"))),
            );
            eventually("the paint", painted(&screen, is_blank)).await;
            times.push(start.elapsed().as_secs_f64());
            app.terminate().await;
            sleep(Duration::from_secs(1)).await;
        }
    }
    report.ratio(
        "start to a filled board, against an empty page",
        "s",
        times.map(median),
        [1.25, 1.1],
    );

    let app = TestProcess::start(&mut home.command(&smoor));
    let sum = |figure: fn(Process) -> Option<u64>| {
        let all = app.descendants().into_iter().chain([app.pid()]);
        all.filter_map(|pid| figure(Process::new(pid.cast_signed()).ok()?))
            .sum::<u64>() as f64
    };
    let mebibytes = || sum(|process| process.status().ok()?.rssanon) / 1_024.0;
    let seconds = || {
        sum(|process| process.stat().ok().map(|it| it.utime + it.stime))
            / procfs::ticks_per_second() as f64
    };
    sleep(SETTLE).await;
    let (before, (), after) = (seconds(), sleep(IDLE_TIME).await, seconds());
    report.amount(
        "the open window when idle, of a core",
        "%",
        100.0 * (after - before) / IDLE_TIME.as_secs_f64(),
        [1.0, 0.3],
    );
    report.amount(
        "memory with the window open",
        "MiB",
        mebibytes(),
        [180.0, 150.0],
    );
    screen.close().await;
    sleep(SETTLE).await;
    report.amount("memory in the tray", "MiB", mebibytes(), [75.0, 60.0]);
}

pub(crate) async fn many_cards(report: &mut Report, smoorctl: &Path) {
    let mut times = [0.0; 2];
    for (count, time) in [MANY, MANY / 10].into_iter().zip(&mut times) {
        let mut home = Home::empty();
        home.write(".config/smoor/config.toml", "vault.scope = 'off'");
        for number in 0..count {
            home.save(
                &Transcript::new(home.path(""))
                    .at(Timestamp::now() - Duration::from_mins(30 * number as u64))
                    .turn("Task"),
            );
        }
        run(&home, smoorctl, &["sync"]).await;
        let _desktop = Desktop::start(&mut home).await;
        let window = Window::open(&home, smoorctl.with_file_name("smoor")).await;
        window.shows("[data-session]", "Whole").await;
        sleep(SETTLE).await;
        *time = median(
            serde_json::from_value::<Vec<f64>>(window.run_async(SCROLL, Vec::new()).await).unwrap(),
        );
    }
    report.ratio(
        "a frame of scrolling 20,000 closed cards, against 2,000",
        "ms",
        times,
        [1.5, 1.1],
    );
}

async fn painted(screen: &Screen, is_blank: bool) {
    let (left, card, panel) = CARDS;
    let has_cards = || screen.count_below(left, card) > 200 && screen.count_below(left, panel) > 20;
    while !(if is_blank {
        screen.count_below(left, BLANK) > 200
    } else {
        has_cards()
    }) {
        sleep(Duration::from_millis(5)).await;
    }
}
