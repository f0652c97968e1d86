//! A private X display and session bus, on which the real app runs.

mod input;
mod notifications;
mod screen;
mod tray;
mod window;

use std::process::Stdio;

pub use self::notifications::{Notification, Notifications};
pub use self::screen::Screen;
pub use self::tray::Tray;
pub use self::window::Window;

use crate::{Home, Signal, TestProcess, signal};

/// It names no service folder, so that the bus starts no portal or keyring of the user's.
const BUS_CONFIG: &str = r#"<busconfig>
  <type>session</type>
  <listen>unix:runtime=yes</listen>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"#;

pub struct Desktop {
    bus_address: String,
    display: TestProcess,
    _bus: TestProcess,
}

impl Desktop {
    /// Without this file, the app starts as for a new user.
    pub const WELCOME_MARKER: &str = ".local/share/app.smoor.desktop/welcomed";

    /// From here on, what runs in `home` runs on this desktop.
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
        // As from a terminal. A login shell would bring the system's `PATH`, and the user's agents with it.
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

    pub async fn notifications(&self) -> Notifications {
        Notifications::host(&self.bus_address).await
    }

    /// Gives the desktop a tray. Without this it has none.
    pub async fn tray(&self) -> Tray {
        Tray::host(&self.bus_address).await
    }
}

fn tool(name: &str) -> std::path::PathBuf {
    which::which(name).unwrap_or_else(|_| panic!("{name} is missing. `scripts/test` installs it."))
}
