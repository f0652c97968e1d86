//! How usage is counted and priced. Most of these tests reproduce a mistake that another tool has
//! made, and assert the right value.

mod caches;
mod claude;
mod codex;
mod files;
mod prices;
mod today;
