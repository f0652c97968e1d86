//! An agent home on a file system that sends no file events. The test uses a FUSE mirror of a
//! folder, which, like a network mount, does not report writes that bypass it.

use std::path::Path;
use std::process::Stdio;

use smoor_testkit::{TestProcess, Transcript};

use crate::rig::Rig;

/// A script that runs the engine and, when a line arrives on its input, mounts the test's stand-in
/// for a network folder in the engine's mount namespace.
const SERVE_THEN_MOUNT: &str =
    r#""$1" serve </dev/null & read line; exec bindfs -f --no-allow-other server laptop"#;

#[tokio::test]
async fn a_home_that_is_mounted_later_is_found_and_its_changes_are_followed() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    for tool in ["bindfs", "unshare"] {
        rig.home.install(tool);
    }
    let save = |transcript: &Transcript| {
        rig.home.write(
            Path::new("server").join(transcript.relative_path()),
            transcript.text(),
        )
    };
    let first = Transcript::of(&rig.project, &["one"]);
    save(&first);
    rig.home.folder("laptop");
    rig.configure("agents.claude.homes = ['~/laptop']");
    let mut command = rig.home.command(rig.home.path("bin/unshare"));
    command
        .args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            SERVE_THEN_MOUNT,
            "sh",
        ])
        .arg(&rig.smoorctl);
    let mut engine = TestProcess::start(command.stderr(Stdio::null()));
    rig.client().await;
    assert_eq!(rig.list().await, []);

    engine.write_line("mount").await;
    rig.wait_for_session(first.id(), |session| session.cost_usd == Some(0.044))
        .await;
    save(&first.clone().turn("two"));
    rig.wait_for_session(first.id(), |session| session.cost_usd == Some(0.088))
        .await;
    let second = Transcript::of(rig.home.folder("other"), &["three"]);
    save(&second);
    rig.wait_for_session(second.id(), |session| session.title == "three")
        .await;
}
