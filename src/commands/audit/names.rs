//! The names that conversations have had as unpark's sessions. A transcript knows only its id.

use std::collections::HashMap;

use unpark_audit::Row;
use unpark_store::{HistoryDay, Store};

pub fn fill_in(store: &Store, stops: &mut [Row]) {
    let Some(first) = stops.iter().map(|stop| stop.at).min() else { return };
    // A day that cannot be read leaves its stops with their ids.
    let days = store.history_files(first).into_iter().filter_map(|path| HistoryDay::read(&path).ok());
    let past = days.flat_map(|day| day.entries).filter_map(|entry| Some((entry.about?.session_id?, entry.session)));
    let records = store.records().0;
    let present = records.iter().filter_map(|record| Some((record.conversation_id()?.into(), record.name().clone())));
    let latest: HashMap<String, _> = past.chain(present).collect();
    for stop in stops {
        stop.name = stop.session_id.as_ref().and_then(|id| latest.get(id)).map(ToString::to_string);
    }
}
