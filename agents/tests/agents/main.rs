//! What is made of each agent's files.
//!
//! The fixtures are transcripts written by Claude Code 2.1.358, and by 2.1.89 for `old-client`, against a stand-in API.
//! Paths are replaced, long texts are cut, and token counts and records of requests are left out.

mod codex;
mod follower;
mod lines;
mod linked;
mod records;
mod transcript;
mod wrap_up;
