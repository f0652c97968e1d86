//! Checks that the portable implementation, for macOS and Windows, agrees with the one for Linux.

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Command, Stdio};
use std::time::Duration;

use super::{Process, StopSignal, ancestors, linux, portable};

/// Starts a shell that runs `setup` and then waits until its input is closed.
fn waiting_shell(setup: &str) -> Child {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("{setup} echo; read line")])
        .env("MARK", "a=b")
        .process_group(0);
    let mut child = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn both_implementations_describe_a_process_alike() {
    let mut child = waiting_shell("");
    let pid = child.id();
    let (own, other) = (linux::find(pid).unwrap(), portable::find(pid).unwrap());
    assert_eq!(
        Process {
            started: own.started,
            ..other.clone()
        },
        own
    );
    assert!(linux::all().contains(&own) && portable::all().contains(&other));
    let apart = linux::started_at(&own)
        .unwrap()
        .duration_since(portable::started_at(&other).unwrap());
    assert!(apart.unwrap() < Duration::from_secs(1));
    for variable in [linux::variable, portable::variable] {
        assert_eq!(
            (variable(pid, "MARK").as_deref(), variable(pid, "MAR")),
            (Some("a=b"), None)
        );
    }
    assert_eq!(
        (linux::ignores_hangup(pid), portable::ignores_hangup(pid)),
        (linux::ignores_hangup(process::id()), false)
    );
    assert_eq!(
        (linux::group(pid), portable::group(pid)),
        (Some(pid), Some(pid))
    );
    assert_eq!(
        (linux::terminal(pid), portable::terminal(pid)),
        (None, None)
    );
    assert!(linux::memory(pid).unwrap() > 0 && portable::memory(pid).unwrap() > 0);
    assert!(
        linux::children(process::id()).contains(&own)
            && portable::children(process::id()).contains(&other)
    );
    assert_eq!(linux::command_line(pid).unwrap(), "sh -c  echo; read line");
    assert_eq!(portable::command_line(pid), linux::command_line(pid));
    assert_eq!(ancestors(pid).next(), Some(process::id()));
    child.wait().unwrap();
    assert_eq!((linux::find(pid), portable::find(pid)), (None, None));
}

#[test]
fn both_implementations_tell_this_boot_from_another() {
    assert!(linux::is_this_boot(&linux::boot_id()) && portable::is_this_boot(&portable::boot_id()));
    assert!(!linux::is_this_boot("1") && !portable::is_this_boot("1"));
}

#[test]
fn the_portable_implementation_kills_a_process_that_ignores_sigterm_and_skips_a_reused_pid() {
    let mut child = waiting_shell("trap '' TERM;");
    let listed = portable::find(child.id()).unwrap();
    assert!(
        portable::open(&Process {
            started: listed.started - 1,
            ..listed.clone()
        })
        .is_none()
    );
    let opened = [portable::open(&listed).unwrap()];
    assert!(!portable::signal_and_wait(
        Duration::ZERO,
        StopSignal::Terminate,
        &opened
    ));
    assert!(portable::signal_and_wait(
        Duration::from_mins(1),
        StopSignal::Kill,
        &opened
    ));
    assert_eq!(child.wait().unwrap().signal(), Some(9));
}
