//! `audit --html`, in Chromium.

use std::path::Path;

use super::*;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs chromium in /usr/bin")]
fn the_page_has_one_axis_fits_a_phone_follows_the_theme_and_keeps_text_as_text() {
    needs!("chromium");
    let machine = Machine::bare();
    let hostile = format!("</q><img src=x><script>alert(1)</script>{}", "w".repeat(300));
    let limit = json!({"error": "rate_limit", "quotaLimits": {"resetsAt": 1_741_048_200}});
    let start = Transcript::new(&hostile, "\"><img src=x>", "2025-03-03T23:20:00Z").by_human().work(40);
    save(&machine, "s", &start.error(&hostile, limit).wait(50).by_human().work(10));
    let later = Transcript::new("later", "other", "2025-03-04T00:10:00Z").by_human().work(10);
    save(&machine, "t", &later.overloaded().wait(10).by_human().work(10));
    machine.succeeds(&["audit", "--html", "audit.html"]);
    let facts = r#"{
        axes: page.querySelectorAll(".axis").length,
        message: [...page.querySelectorAll("q")].at(-1).textContent,
        bars: [...page.querySelectorAll(".strip")].map(strip =>
            [".working", ".lost"].map(state => [...strip.querySelectorAll(state)].map(bar => percent(bar, strip)))),
    }"#;
    let bars = json!([[[[50, 60], [70, 80]], [[60, 70]]], [[[0, 40], [90, 100]], [[70, 90]]]]);
    assert_eq!(machine.on_a_phone("audit.html", facts), json!({"axes": 1, "message": hostile, "bars": bars}));
}

#[test]
#[ignore = "redraws docs/audit.png"]
fn draw_the_picture() {
    let machine = Machine::bare();
    machine.configure("").unwrap();
    let start = |id, project, at| Transcript::new(id, project, at).by_human();
    // unpark's waits are its default margin and first backoff.
    let api = start("5f0c9a1e-7b42-4d1a-9c55-2e8d6b3f70a4", "billing-api", "2026-03-09T21:10:00Z").work(130);
    let api = api.limit(100).wait(100).wait_seconds(5).by_unpark().work(175);
    let api = api.overloaded().wait_seconds(30).by_unpark().work(40);
    let api = api.limit(85).wait(85).wait_seconds(5).by_unpark().work(70);
    let docs = start("c3d81f60-19ae-4e07-b6f2-84a7d05c9e13", "docs-site", "2026-03-09T21:40:00Z").work(101);
    let docs = docs.limit(99).wait(530).by_human().work(35);
    let app = start("9b27e4d5-c0f3-4a68-8d19-f15a3c62b7e0", "mobile-app", "2026-03-09T20:30:00Z").work(168);
    let app = app.limit(102).wait(103).by_client().work(85).overloaded().wait(352).by_human().work(20);
    for (number, transcript) in [api, docs, app].iter().enumerate() {
        save(&machine, &number.to_string(), transcript);
    }
    let page = Path::new(env!("CARGO_TARGET_TMPDIR")).join("audit.html").display().to_string();
    machine.succeeds(&["audit", "--html", &page]);
    let picture = format!("--screenshot={}/docs/audit.png", env!("CARGO_MANIFEST_DIR"));
    machine.chromium(&[
        LIGHT,
        "--window-size=1000,736",
        "--force-device-scale-factor=1.5",
        "--hide-scrollbars",
        &picture,
        &page,
    ]);
}
