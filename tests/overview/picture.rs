//! The picture in the README: real sessions with stand-in agents, and the screen that the overview then draws.

use unpark_drill::meter::{Meter, Window, WindowKind};

use super::*;

const SIZE: (u16, u16) = (18, 118);
/// The terminal's colours, by their numbers.
const COLOURS: [&str; 7] = ["#000", "#ff7b72", "#7ee787", "#e3b341", "#79c0ff", "#d2a8ff", "#76e3ea"];

fn start<'a>(machine: &'a Machine, name: &str, branch: &str, account: &str) -> Agent<'a> {
    machine.write(format!("home/src/{name}/.git/HEAD"), format!("ref: refs/heads/{branch}\n")).unwrap();
    let command = format!("cd ~/src/{name} && CLAUDE_CONFIG_DIR=~/{account} exec unpark run --allow-prompts -- claude");
    machine.start("sh", &["-c", &command])
}

fn page(screen: &vt100::Screen) -> String {
    let cell = |row, column| {
        let cell = screen.cell(row, column).unwrap();
        let colour =
            if let vt100::Color::Idx(number) = cell.fgcolor() { COLOURS[usize::from(number)] } else { "#e6edf3" };
        let looks = [
            (cell.bold(), "font-weight:bold"),
            (cell.dim(), "opacity:.6"),
            (cell.inverse(), "background:#c9d1d9;color:#0d1117"),
        ];
        let looks = Vec::from_iter(looks.into_iter().filter_map(|(is_on, style)| is_on.then_some(style))).join(";");
        format!(
            "<span style='color:{colour};{looks}'>&#{};</span>",
            u32::from(cell.contents().chars().next().unwrap_or(' '))
        )
    };
    let rows = (0..SIZE.0).map(|row| String::from_iter((0..SIZE.1).map(|column| cell(row, column))) + "\n");
    format!(
        "<body style='background:#0d1117;margin:10px'><pre style='font:15px/21px DejaVu Sans Mono,monospace'>{}",
        String::from_iter(rows)
    )
}

#[test]
#[ignore = "redraws docs/overview.png"]
fn draw_the_overview() {
    let machine = Machine::new().with_mods(Mods::On);
    machine.settings("quota.keep = { five_hour = 30 }\naway_after = '0s'");
    let window = |kind, used_percent, percent_per_request, minutes| Window {
        kind,
        used_percent,
        percent_per_request,
        time_left: SignedDuration::from_mins(minutes),
    };
    for (account, five_hour, weekly) in [(".claude", 56, 41), (".claude-work", 12, 23)] {
        machine.write(format!("home/{account}/settings.json"), r#"{"autoContinueAtUsageLimit": false}"#).unwrap();
        let windows = [window(WindowKind::FiveHour, five_hour, 2, 161), window(WindowKind::SevenDay, weekly, 0, 5000)];
        Meter::of(&machine.path("home").join(account)).start(&windows).unwrap();
    }
    let add = |name, text, more: &[&str]| machine.succeeds(&[&["queue", "add", name, text], more].concat());

    let _docs = start(&machine, "docs", "changelog", ".claude-work");
    add("docs", "Update the changelog", &[]);
    machine.tasks_become(&["done"]);
    let web = start(&machine, "web", "fix-login", ".claude-work");
    add("web", "Fix the flaky login test", &["--until", "false"]);
    machine.tasks_become(&["done", "failed"]);
    let api = start(&machine, "api", "new-parser", ".claude");
    add("api", "Port the parser, in 12 steps", &["--until", "true"]);
    add("api", "Add retries to the client", &[]);
    api.becomes("parked");
    let billing = start(&machine, "billing", "main", ".claude-work");
    machine.api(Conditions { delay: PATIENCE, ..Conditions::default() });
    add("billing", "Split the invoice module", &[]);
    billing.becomes("working");
    web.becomes("idle");

    machine.succeeds(&["detach", "--all"]);
    let overview = Overview::sized(&machine, SIZE.0, SIZE.1);
    overview.after("j", "held until");
    machine.write("project/overview.html", page(&overview.screen())).unwrap();
    let picture = format!("--screenshot={}/docs/overview.png", env!("CARGO_MANIFEST_DIR"));
    let size = ["--window-size=1086,408", "--force-device-scale-factor=1.5", "--hide-scrollbars"];
    machine.chromium(&[&size[..], &[&picture, "overview.html"]].concat());
}
