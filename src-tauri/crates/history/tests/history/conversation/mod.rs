//! How conversations are read for display.

mod codex;
mod find;
mod pages;
