//! The real Claude Code, against the drill's API. `CLAUDE` names the program; without it, these are left out.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use unpark_drill::{Conditions, ENTER, RealClient, Record, Scratch, Terminal, until};

use crate::measure::{PATIENCE, Samples, Window, scratch};

/// The client gives no sign of when it takes keys, or has finished what follows a turn.
const SETTLE: Duration = Duration::from_millis(1500);
/// The longest that the client lets a hook take.
const HOOK_BUDGET: Duration = Duration::from_secs(40);
const QUIET: &str = "keep_awake = false\nnotify = []";
const EMPTY_MOD: &str = "export const register = on => { on('turn.start', ($, e, next) => next(e)) }";
const BOXES: [(&str, &str); 7] = [
    ("empty", ""),
    ("a draft", "half a thought"),
    ("a `!` draft", "!make"),
    ("a recalled prompt", "\x1b[A"),
    ("the command picker", "/mo"),
    ("a history search", "\x12"),
    ("the limit menu", ""),
];

struct Home {
    scratch: Scratch,
    _client: RealClient,
}

impl Home {
    fn new(settings: &str) -> Result<Option<Self>> {
        let Some(program) = std::env::var_os("CLAUDE").map(PathBuf::from) else {
            println!("left out, since CLAUDE does not name the client");
            return Ok(None);
        };
        let mut scratch = scratch()?;
        scratch.configure(QUIET)?;
        scratch.write("home/.claude/settings.json", settings)?;
        Ok(Some(Self { _client: RealClient::install(&mut scratch, Some(&program))?, scratch }))
    }

    fn answers_after(&self, moment: Timestamp, count: usize, patience: Duration) -> Result<Vec<Timestamp>> {
        until("the answer", patience, || {
            let answers = self.scratch.claude_config().records().into_iter().filter(Record::is_answer);
            Some(Vec::from_iter(answers.map(|it| it.timestamp).filter(|&at| at > moment)))
                .filter(|it| it.len() >= count)
        })
    }

    /// Parks so many sessions on one reset, and gives how long after it each had its answer.
    fn resumes(&self, sessions: usize, keys: &str) -> Result<Vec<f64>> {
        let reset = Timestamp::from_second(Timestamp::now().as_second() + 8 + 3 * sessions as i64)?;
        self.scratch.set_conditions(&Conditions::limit(reset))?;
        let mut windows = Vec::new();
        for parked in 1..=sessions {
            let window = self.scratch.terminal("unpark", &["claude", "do the work"])?;
            let count = || Some(self.scratch.sessions().ok()?.iter().filter(|it| it.state == "parked").count());
            until("a park", PATIENCE, || count().filter(|&count| count == parked))?;
            sleep(SETTLE);
            window.press(keys)?;
            windows.push(window);
        }
        // Looking would take the processor from what is measured.
        sleep(Timestamp::now().duration_until(reset).unsigned_abs() + Duration::from_secs(5));
        let answers = self.answers_after(reset, sessions, PATIENCE)?;
        Ok(answers.into_iter().map(|at| at.duration_since(reset).as_secs_f64()).collect())
    }

    fn open(&self, arguments: &[&str]) -> Result<Terminal> {
        self.scratch.terminal("claude", arguments)
    }
}

pub fn resume() -> Result<()> {
    for (name, keys) in BOXES {
        let settings = if name.contains("menu") { r#"{"autoContinueAtUsageLimit": false}"# } else { "{}" };
        let Some(home) = Home::new(settings)? else { break };
        println!("{name:20} answered {:.2?} s after the reset", home.resumes(1, keys)?);
    }
    Ok(())
}

pub fn account() -> Result<()> {
    let Some(home) = Home::new("{}")? else { return Ok(()) };
    println!("four sessions answered {:.2?} s after the reset", home.resumes(4, "")?);
    Ok(())
}

/// From each task's answer to the next one's prompt, by the transcript.
pub fn tasks() -> Result<()> {
    const TASKS: usize = 31;
    for (way, settings) in [("bridge", "{}"), ("keys", r#"{"disableAllHooks": true}"#)] {
        let Some(home) = Home::new(settings)? else { break };
        let began = Timestamp::now();
        home.scratch.unpark(&["run", "--detach", "--name", "a", "--allow-prompts", "--", "claude"])?;
        home.scratch.unpark(&["pause"])?;
        for number in 0..TASKS {
            ensure!(home.scratch.unpark(&["queue", "add", "a", &format!("task {number}")])?.status.success());
        }
        home.scratch.unpark(&["pause", "--off"])?;
        let answers = home.answers_after(began, TASKS, PATIENCE * 6)?;
        let prompts = home.scratch.claude_config().records().into_iter().filter(Record::is_prompt);
        let mut gaps = Samples::default();
        prompts.skip(1).zip(answers).for_each(|(next, at)| gaps.add(next.timestamp.duration_since(at).unsigned_abs()));
        println!("{way:8} {gaps}");
    }
    Ok(())
}

/// A headless run shows that the window is nearly full, and a detached session's first step is then held.
pub fn hold() -> Result<()> {
    let seconds: i64 = std::env::var("HOLD_SECONDS").map_or(Ok(60), |it| it.parse()).context("bad HOLD_SECONDS")?;
    let Some(home) = Home::new("{}")? else { return Ok(()) };
    home.scratch.configure(&format!("{QUIET}\n[quota]\nuse_credits = false"))?;
    let reset = Timestamp::from_second(Timestamp::now().as_second() + seconds)?;
    home.scratch.set_conditions(&Conditions { nearly_full_until: Some(reset), ..Conditions::default() })?;
    home.scratch.unpark(&["claude", "-p", "hello"])?;
    let began = Timestamp::now();
    home.scratch.unpark(&["run", "--detach", "--", "claude", "do the work"])?;
    home.scratch.session_in("parked", PATIENCE)?;
    let held = Timestamp::now().duration_until(reset).unsigned_abs();
    ensure!(held > HOOK_BUDGET, "a hold of {} s would show nothing; raise HOLD_SECONDS", held.as_secs());
    sleep(held + Duration::from_secs(5));
    let late = home.answers_after(began, 1, PATIENCE)?.first().context("no answer")?.duration_since(reset);
    ensure!(late.is_positive(), "the held request went out before the reset");
    let prompts =
        home.scratch.claude_config().records().into_iter().filter(|it| it.timestamp > began && it.is_prompt());
    ensure!(prompts.count() == 1, "the hold was cut short, and the turn needed a resume");
    println!("held for {} s, and answered {:.2} s after the reset", held.as_secs(), late.as_secs_f64());
    Ok(())
}

/// A plain client, one with a mod that does nothing, and one with the installed bridge, in turns.
pub fn bridge() -> Result<()> {
    let Some(homes) = (0..3).map(|_| Home::new("{}")).collect::<Result<Option<Vec<_>>>>()? else { return Ok(()) };
    homes[1..].iter().try_for_each(|home| home.scratch.unpark(&["install-hook"]).map(drop))?;
    homes[1].scratch.write("home/.claude/skills/unpark/hooks/bridge.ts", EMPTY_MOD)?;
    let [mut boxes, mut starts, mut steps, mut echoes]: [[Samples; 3]; 4] = Default::default();
    for round in 0..=60 {
        for (side, home) in homes.iter().enumerate() {
            let (began, window) = (Timestamp::now(), home.open(&["hello"])?);
            let drawn = until("the box", PATIENCE, || window.text().contains('❯').then(Timestamp::now))?;
            sleep(SETTLE);
            let answered = *home.answers_after(began, 1, PATIENCE)?.first().context("no answer")?;
            // The first start fills the client's caches.
            if round > 0 {
                boxes[side].add(drawn.duration_since(began).unsigned_abs());
                starts[side].add(answered.duration_since(began).unsigned_abs());
            }
        }
    }
    let mut windows =
        homes.iter().map(|home| Window::open(&home.scratch.command("claude", &[]))).collect::<Result<Vec<_>>>()?;
    sleep(4 * SETTLE);
    for _ in 0..100 {
        for (side, (home, window)) in homes.iter().zip(&mut windows).enumerate() {
            window.drain()?;
            echoes[side].time(|| window.press("§".as_bytes()).and_then(|()| window.wait_for("§".as_bytes()[1])))?;
            sleep(SETTLE / 10);
            let began = Timestamp::now();
            window.press(ENTER.as_bytes())?;
            sleep(SETTLE / 3);
            let answered = *home.answers_after(began, 1, PATIENCE)?.first().context("no answer")?;
            steps[side].add(answered.duration_since(began).unsigned_abs());
        }
    }
    let figures = [
        ("start to input box", boxes),
        ("start to first answer", starts),
        ("Enter to answer", steps),
        ("key echo", echoes),
    ];
    for (name, [plain, empty, bridge]) in figures {
        let [empty, bridge] = [empty, bridge].map(|it| it.median() - plain.median());
        println!("{name:22} {plain}; an empty mod {empty:+.1} ms; the bridge {bridge:+.1} ms");
    }
    Ok(())
}
