//! A private X display and session bus, on which the real app runs.

mod demo_tour;
mod input;
mod notifications;
mod screen;
mod tray;
mod window;

use std::process::Stdio;

pub use self::demo_tour::DemoTour;
pub use self::input::Key;
pub use self::notifications::{Notification, Notifications};
pub use self::screen::Screen;
pub use self::tray::Tray;
pub use self::window::Window;

use crate::{Home, Signal, TestProcess, signal};

/// The session bus's configuration. It lists no service folder, so that the bus cannot start the
/// user's portals or keyring.
const BUS_CONFIG: &str = r#"<busconfig>
  <type>session</type>
  <listen>unix:runtime=yes</listen>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"#;

/// An Xvfb display and a D-Bus session bus, both of which end when this is dropped.
pub struct Desktop {
    bus_address: String,
    display: TestProcess,
    _bus: TestProcess,
}

impl Desktop {
    /// The file that records that the welcome screen was shown. Without this file, the app starts
    /// as it does for a new user.
    pub const WELCOME_MARKER: &str = ".local/share/app.smoor.desktop/welcomed";

    /// Starts the desktop. Commands that are started in `home` from here on use it.
    pub async fn start(home: &mut Home) -> Self {
        let screen = [
            "-displayfd",
            "1",
            "-screen",
            "0",
            "3840x2160x24",
            "-nolisten",
            "tcp",
            "-noreset",
        ];
        let mut display = TestProcess::start(
            home.command(tool("Xvfb"))
                .args(screen)
                .stderr(Stdio::null()),
        );
        home.set("DISPLAY", format!(":{}", display.read_line().await));

        let config = format!(
            "--config-file={}",
            home.write("bus.conf", BUS_CONFIG).display()
        );
        let mut bus = TestProcess::start(
            home.command(tool("dbus-daemon"))
                .args([&config, "--print-address"])
                .stderr(Stdio::null()),
        );
        let bus_address = bus.read_line().await;
        home.set("DBUS_SESSION_BUS_ADDRESS", &bus_address);
        home.set("NO_AT_BRIDGE", "1");
        // The app assumes that it was started from a terminal if `TERM` is set. Otherwise it would
        // ask a login shell for the system's `PATH`, and find the user's own agents.
        home.set("TERM", "xterm");
        home.write(Self::WELCOME_MARKER, "");
        Self {
            bus_address,
            display,
            _bus: bus,
        }
    }

    /// Kills the X server, as a crash or a logout would. The session bus stays.
    pub fn kill_display(&self) {
        signal(self.display.pid(), Signal::KILL);
    }

    /// Starts a notification daemon on this desktop.
    pub async fn notifications(&self) -> Notifications {
        Notifications::host(&self.bus_address).await
    }

    /// Starts a system tray on this desktop, which has none by default.
    pub async fn tray(&self) -> Tray {
        Tray::host(&self.bus_address).await
    }
}

fn tool(name: &str) -> std::path::PathBuf {
    which::which(name).unwrap_or_else(|_| panic!("{name} is missing. `scripts/test` installs it."))
}
