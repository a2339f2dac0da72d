//! A moment in the past, as people write it.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use unpark_policy::{Period, after};
use unpark_watcher::zone;

pub fn argument(text: &str) -> Result<Timestamp, String> {
    parse(text, Timestamp::now(), &zone::local())
}

fn parse(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, String> {
    let text = text.trim().to_lowercase();
    let local_now = zone.to_datetime(now);
    let (today, yesterday) = (local_now.date(), local_now.date().yesterday().unwrap_or(local_now.date()));
    let local = || match text.as_str() {
        "today" => Some(today.into()),
        "yesterday" => Some(yesterday.into()),
        _ => text.parse::<DateTime>().ok().or_else(|| {
            let time = Time::strptime("%H:%M", &text).ok()?;
            Some(if time <= local_now.time() { today } else { yesterday }.to_datetime(time))
        }),
    };
    let ago = || Some(after(now, -text.trim_end_matches(" ago").parse::<Period>().ok()?.0));
    (text.parse().ok().or_else(|| zone.to_timestamp(local()?).ok()).or_else(ago))
        .ok_or_else(|| r#"write it like 12h, 7d, yesterday, 22:00, 2026-03-01 or "2026-03-01 18:00""#.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_without_a_zone_is_local_and_in_the_past() {
        let (now, zone) = ("2026-03-10T08:00:00+09:00".parse().unwrap(), zone::named("Asia/Tokyo").unwrap());
        for (text, expected) in [
            ("12h", "2026-03-09T20:00+09:00"),
            ("2 days ago", "2026-03-08T08:00+09:00"),
            ("Yesterday", "2026-03-09T00:00+09:00"),
            ("22:00", "2026-03-09T22:00+09:00"),
            ("7:30", "2026-03-10T07:30+09:00"),
            ("2026-03-01", "2026-03-01T00:00+09:00"),
            ("2026-03-01 18:00", "2026-03-01T18:00+09:00"),
            ("2026-03-01T18:00:00Z", "2026-03-01T18:00Z"),
        ] {
            assert_eq!(parse(text, now, &zone), Ok(expected.parse().unwrap()), "{text}");
        }
        for text in ["", "7", "03/01/2026", "-1d", "2026-02-30"] {
            assert!(parse(text, now, &zone).is_err(), "{text}");
        }
    }
}
