//! The desktop app: its start-up, tray, notifications and input events.

mod app;
mod input_events;
mod tray;
