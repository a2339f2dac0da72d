//! Reads from an error message when a limit lifts.

mod grammar;
mod moment;
#[cfg(test)]
mod tests;
mod tokens;

use grammar::When;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use unpark_policy::Reset;

/// A notice is a line or two. What lies beyond this is a server's error page.
const MAX_TOKENS: usize = 2048;

/// The first readable reset in `text`, which was written at `at`. A time with no zone is in `local`.
pub fn find(text: &str, at: Timestamp, local: &TimeZone) -> Option<Reset> {
    let tokens: Vec<_> = tokens::split(text).take(MAX_TOKENS).collect();
    (0..tokens.len()).find_map(|start| match grammar::reset(&tokens[start..])? {
        When::Epoch(at) => Some(Reset { at, exact: true }),
        When::After(wait) => Some(Reset { at: at.checked_add(wait).ok()?, exact: false }),
        When::At(moment) => Some(Reset { at: moment.resolve(at, local)?, exact: false }),
    })
}
