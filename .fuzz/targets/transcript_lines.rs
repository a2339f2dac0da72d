#![no_main]

use std::time::SystemTime;

use jiff::Timestamp;
use unpark_agents::AGENTS;
use unpark_hook::{Marker, Object};
use unpark_policy::{Event, Parking, Rules, Settings, Wordings};
use unpark_watcher::Body;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(marker) = Marker::from_payload(bytes, SystemTime::UNIX_EPOCH) {
        assert_eq!(Marker::path("markers".as_ref(), &marker.session_id, false).components().count(), 2);
    }
    let rules = Rules { settings: Settings::default(), zone: jiff::tz::TimeZone::UTC, paused_until: None };
    let now = Timestamp::from_second(1_798_761_000).expect("in range");
    let text = String::from_utf8_lossy(bytes);
    for mut dialect in AGENTS.iter().flat_map(|agent| agent.transcripts).map(|source| (source.dialect)()) {
        let mut parking = Parking::default();
        for record in text.lines().filter_map(Object::parse) {
            if let Some(Body::Stop { stop, .. }) = dialect.read(&record, &Wordings::default()).map(|entry| entry.body) {
                parking.handle(Event::Stopped(stop), &rules, now);
                parking.deadline(&rules, now);
                serde_json::from_value::<Parking>(serde_json::to_value(&parking).expect("it saves")).expect("it loads");
            }
        }
    }
});
