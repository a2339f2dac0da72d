//! The holds that unpark knows of: past ones from the journal, and present ones from the sessions' records.

use jiff::Timestamp;
use unpark_audit::HoldRow;
use unpark_store::{PastHold, Store};

use crate::journal::Reader;
use crate::sessions;

pub fn known(store: &Store, now: Timestamp) -> Vec<HoldRow> {
    // The records come first, so a hold that ends meanwhile is found twice and not missed.
    let records = sessions::all(store);
    let past = Reader::new(store).only_lines_with("\"hold\":").read().unwrap_or_else(|error| {
        warn!("past holds are left out: {error:#}");
        Default::default()
    });
    let ended = past.entries.into_iter().filter_map(|entry| Some(row(entry.session, entry.hold?, Some(entry.at), now)));
    let mut rows: Vec<_> = ended.collect();
    for record in records {
        let Some(hold) = &record.session.hold else { continue };
        if !rows.iter().any(|row| row.session == record.name().as_str() && row.at == hold.since) {
            rows.push(row(record.name().to_string(), PastHold::of(&record, hold), None, now));
        }
    }
    rows
}

fn row(session: String, hold: PastHold, ended_at: Option<Timestamp>, now: Timestamp) -> HoldRow {
    HoldRow {
        session,
        agent: hold.agent,
        session_id: hold.session_id,
        cwd: hold.cwd.to_string_lossy().into_owned(),
        at: hold.since,
        ended_at,
        held_seconds: ended_at.unwrap_or(now).duration_since(hold.since).as_secs().max(0),
        reason: hold.cause.to_string(),
        cause: hold.cause,
    }
}
