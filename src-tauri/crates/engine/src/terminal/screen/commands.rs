//! Decides what each escape sequence of an agent asks for. A sequence that is not listed here has
//! no effect and reaches no client, so no query can slip through to the user's terminal.

use super::modes::ModeChange;
use super::queries::Query;
use super::sequences::Piece;

/// The private mode that makes a terminal show a frame only once the frame is complete.
pub(super) const SYNCHRONIZED_OUTPUT: u16 = 2026;
/// The largest count that a sequence may give for inserting, deleting or repeating. No screen is
/// larger, and a few bytes must not keep the emulator busy for long.
const MAX_COUNT: u16 = 1000;

/// What a piece of an agent's output asks of the terminal.
#[derive(Debug)]
pub(super) enum Command<'a> {
    /// The piece draws on the screen, and is passed on as it is.
    Draw,
    /// The piece draws what this text does, which all terminals and the emulator understand.
    DrawAs(&'static str),
    /// The piece limits scrolling to a range of rows.
    SetScrollRegion,
    EraseScrollback,
    /// The piece returns the terminal to its initial state.
    Reset,
    ChangeModes(Vec<ModeChange>),
    SetTitle(&'a str),
    /// The piece notifies the user or copies text, and leaves the screen as it is.
    Signal,
    Query(Query),
    /// The piece is the agent's report of its state, with this payload.
    ReportStatus(&'a str),
    Ignore,
}

impl<'a> Command<'a> {
    pub(super) fn of(piece: Piece<'a>) -> Self {
        match piece {
            Piece::Text(_) => Self::Draw,
            Piece::Escape(name) => escape(name),
            Piece::Csi { parameters, action } => control_sequence(parameters, action),
            Piece::Osc(body) => operating_system_command(body),
            Piece::WrappedOsc(body) => match operating_system_command(body) {
                command @ (Self::Signal | Self::Query(_) | Self::ReportStatus(_)) => command,
                _ => Self::Ignore,
            },
            Piece::Unsupported => Self::Ignore,
        }
    }
}

fn escape(name: &str) -> Command<'static> {
    match name {
        "7" | "8" | "M" | "(0" | "(B" => Command::Draw,
        "D" => Command::DrawAs("\n"),
        "E" => Command::DrawAs("\r\n"),
        "=" | ">" => change(ModeChange::ApplicationKeypad(name == "=")),
        "c" => Command::Reset,
        _ => Command::Ignore,
    }
}

fn control_sequence(parameters: &str, action: u8) -> Command<'static> {
    let after_prefix = parameters.trim_start_matches(['<', '=', '>', '?']);
    let digits = after_prefix.trim_end_matches(|character| matches!(character, ' '..='/'));
    let prefix = &parameters[..parameters.len() - after_prefix.len()];
    let suffix = &after_prefix[digits.len()..];
    // A number that is left out is zero, and one that is too large is the largest.
    let numbers = digits.split(';').map(|number| match number {
        "" => 0,
        _ => number.parse().unwrap_or(u16::MAX),
    });
    let number = |index| numbers.clone().nth(index).unwrap_or(0);

    match (prefix, suffix, action) {
        ("", "", b'J') if number(0) == 3 => Command::EraseScrollback,
        ("", "", b'm' | b'A'..=b'K' | b'Z' | b'`' | b'd' | b'f') => Command::Draw,
        ("", "", b'@' | b'L' | b'M' | b'P' | b'S' | b'T' | b'X' | b'b')
            if number(0) <= MAX_COUNT =>
        {
            Command::Draw
        }
        ("", "", b'r') => Command::SetScrollRegion,
        ("", "", b's') => Command::DrawAs("\x1b7"),
        ("", "", b'u') => Command::DrawAs("\x1b8"),

        ("?", "", b'h' | b'l') if numbers.clone().eq([SYNCHRONIZED_OUTPUT]) => Command::Draw,
        ("?", "", b'h' | b'l') => {
            let is_on = action == b'h';
            let changes = numbers.map(|mode| ModeChange::Private { mode, is_on });
            Command::ChangeModes(changes.collect())
        }
        ("", " ", b'q') => change(ModeChange::CursorShape(number(0))),
        (">", "", b'm') if number(0) == 4 => change(ModeChange::ModifiedKeys(number(1))),
        (">", "", b'u') => change(ModeChange::PushKeyboardFlags(number(0))),
        ("=", "", b'u') if number(1) <= 1 => change(ModeChange::SetKeyboardFlags(number(0))),
        ("<", "", b'u') => change(ModeChange::PopKeyboardFlags {
            count: number(0).max(1),
        }),

        ("", "", b'c') => Command::Query(Query::PrimaryAttributes),
        (">", "", b'c') => Command::Query(Query::SecondaryAttributes),
        (">", "", b'q') => Command::Query(Query::Name),
        ("", "", b'n') if number(0) == 5 => Command::Query(Query::Health),
        ("", "", b'n') if number(0) == 6 => Command::Query(Query::CursorPosition),
        ("?", "", b'n') if number(0) == 996 => Command::Query(Query::ColorScheme),
        ("?", "", b'u') => Command::Query(Query::KeyboardFlags),
        ("?", "$", b'p') => Command::Query(Query::PrivateMode(number(0))),
        ("", "$", b'p') => Command::Query(Query::StandardMode(number(0))),
        ("", "", b't') if number(0) == 18 => Command::Query(Query::Size),
        _ => Command::Ignore,
    }
}

fn operating_system_command(body: &str) -> Command<'_> {
    match body.split_once(';').unwrap_or((body, "")) {
        ("0" | "2", title) => Command::SetTitle(title),
        // Links, and the marks at which a terminal can jump from prompt to prompt.
        ("8" | "133", _) => Command::Draw,
        ("10", "?") => Command::Query(Query::Foreground),
        ("11", "?") => Command::Query(Query::Background),
        ("7501", "?") => Command::Query(Query::StatusReports),
        ("7501", payload) => Command::ReportStatus(payload),
        // Writing to the clipboard. A question mark would read from it.
        ("52", data) if !data.contains('?') => Command::Signal,
        // Three protocols for desktop notifications, of which only kitty's has queries.
        ("9" | "777", _) => Command::Signal,
        ("99", notification) if !is_notification_query(notification) => Command::Signal,
        _ => Command::Ignore,
    }
}

fn is_notification_query(notification: &str) -> bool {
    let metadata = notification.split(';').next().unwrap_or_default();
    let mut fields = metadata.split(':');
    fields.any(|field| matches!(field, "p=?" | "p=alive"))
}

fn change(change: ModeChange) -> Command<'static> {
    Command::ChangeModes(vec![change])
}
