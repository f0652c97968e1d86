//! The desktop app: its start-up, engine, tray, notifications and input events.

mod app;
mod engine;
mod input_events;
mod tray;
