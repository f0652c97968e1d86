//! Tests the window as a user gets it: started without WebDriver, and sent real X11 events.
//!
//! The test cannot inspect the page, so it aims at fixed coordinates and asks the engine what
//! happened.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_api::DraftRequest;
use smoor_core::Message;
use smoor_core::session::State;
use smoor_testkit::{Screen, TestProcess, Transcript, poll_until};
use tokio::time::sleep;

use crate::rig::{Rig, SMOOR};

/// The number of closed sessions, which fill the window about three times.
const CLOSED_CARDS: usize = 20;
const SESSIONS_TAB: (i16, i16) = (148, 25);
const FIRST_IDLE_TITLE: (i16, i16) = (460, 147);
const MESSAGE_FIELD: (i16, i16) = (600, 698);
/// A point on the last card, once Closed is scrolled to its end.
const LAST_CARD: (i16, i16) = (1100, 740);
const RESTORE_BUTTON_OF_THE_PAGE: (i16, i16) = (952, 89);

/// Waits until the area of the Closed column differs from `before` and has stopped changing, and
/// returns the area's pixels.
async fn wait_for_repaint(screen: &Screen, before: &[u8]) -> Vec<u8> {
    let picture = async || screen.pixels((980, 150), (140, 600)).await;
    let look = async || {
        let first = picture().await;
        sleep(Duration::from_secs(1)).await;
        (first != before && picture().await == first).then_some(first)
    };
    poll_until("the window to change", look).await
}

#[tokio::test]
async fn a_click_opens_a_session_keys_send_a_message_and_the_wheel_reaches_the_last_card() {
    let mut rig = Rig::new().await;
    let oldest = Transcript::new(&rig.project)
        .at("2025-01-01T12:00:00Z".parse().unwrap())
        .turn("oldest");
    rig.home.save(&oldest);
    for number in 1..CLOSED_CARDS {
        rig.save_transcript(&[&format!("{number} is this session's number")]);
    }
    let _engine = rig.serve().await;
    let id = rig.start("a session to type into").await.id;
    rig.sync().await;
    let _desktop = rig.desktop().await;
    let _app = TestProcess::start(&mut rig.home.command(SMOOR));
    let (screen, client) = (Screen::of(&rig.home), rig.client().await);
    let input = screen.input().await;

    // The page may still be loading, so these steps repeat until they work. None of the typed
    // letters is a shortcut on the board.
    let click_and_type = async || {
        input.point_at(FIRST_IDLE_TITLE);
        input.click();
        input.point_at(MESSAGE_FIELD);
        sleep(Duration::from_secs(1)).await;
        input.click();
        input.type_text("hello");
        sleep(Duration::from_secs(1)).await;
        let draft: Message = client
            .call(DraftRequest {
                key: id.to_string(),
            })
            .await
            .unwrap();
        draft.text.contains("hello").then_some(())
    };
    poll_until("a draft", click_and_type).await;
    input.type_text("\n");
    rig.wait_for_session(id.as_str(), |session| {
        session
            .last_reply
            .iter()
            .any(|reply| reply.contains("hello"))
    })
    .await;

    let session_page = wait_for_repaint(&screen, &[]).await;
    input.point_at(SESSIONS_TAB);
    input.click();
    let top_of_the_column = wait_for_repaint(&screen, &session_page).await;
    input.point_at(LAST_CARD);
    input.wheel_down(3 * CLOSED_CARDS);
    let end_of_the_column = wait_for_repaint(&screen, &top_of_the_column).await;
    input.click();
    wait_for_repaint(&screen, &end_of_the_column).await;
    input.point_at(RESTORE_BUTTON_OF_THE_PAGE);
    input.click();
    rig.wait_for_session(oldest.id(), |session| session.state == State::Idle)
        .await;
    assert_eq!(rig.status().await.pool.used, 2);
}
