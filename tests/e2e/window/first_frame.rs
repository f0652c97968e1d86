//! What the page comes with, before any script has run.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_testkit::{Window, poll_until};

use super::pages::a_day;
use crate::rig::Rig;

/// It loads the page into a frame where no script replaces it.
const TEXTS_AS_SERVED: &str = "const [selector, done] = arguments, frame = document.createElement('iframe');
    Object.assign(frame, {sandbox: 'allow-same-origin', src: '/index.html'}).onload = () => {
        done([...frame.contentDocument.querySelectorAll(selector)].map((it) => it.textContent.trim()));
        frame.remove();
    };
    document.head.append(frame);";

async fn served(window: &Window, selector: &str) -> Vec<String> {
    serde_json::from_value(
        window
            .run_async(TEXTS_AS_SERVED, vec![selector.into()])
            .await,
    )
    .unwrap()
}

#[tokio::test]
async fn the_page_comes_with_its_first_cards_whatever_their_titles_hold() {
    let mut rig = Rig::new().await;
    let title = "</script></body><h1>loud</h1><!--";
    for _ in 0..30 {
        rig.past_session(&[title]);
    }
    rig.sync().await;
    let desktop = rig.desktop().await;
    let (tray, window) = (desktop.tray().await, rig.window().await);
    tray.shows(title).await;

    assert_eq!(served(&window, "[data-session] a.grow").await, [title; 10]);
    assert_eq!(
        served(&window, "h1, h2").await,
        ["Live 0", "Idle 0", "Parked 0", "Closed 30"]
    );
    let glimpse: Value = served(&window, "#glimpse").await[0].parse().unwrap();
    assert_eq!(
        (&glimpse["sessions"][23]["title"], &glimpse["left_out"]),
        (&json!(title), &json!(6))
    );
    window.shows("[data-session]", title).await;
    window.shows("[data-column=closed] h2", "30").await;
    assert_eq!(window.texts("h1").await, [""; 0]);
}

/// Prerendering fails as a whole if what it reaches uses a browser global.
#[tokio::test]
async fn cards_of_every_state_are_prerendered() {
    let (window, _, _desktop, _rig) = a_day("Adwaita").await;
    for (selector, text) in [
        ("[data-column=live] [data-prompt]", "cargo test"),
        ("[data-column=idle] [data-cache]", "Kept warm"),
        ("[data-column=parked] [data-session]", "Wake"),
        ("[data-column=closed] [data-session]", "Whole"),
        ("header", "today, of $60.00"),
    ] {
        poll_until(text, async || {
            served(&window, selector)
                .await
                .into_iter()
                .find(|it| it.contains(text))
        })
        .await;
    }
    assert_eq!(
        served(&window, "[style]").await,
        [""; 0],
        "the content security policy would ignore it"
    );
}
