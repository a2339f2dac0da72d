//! A seeded soak through real PTYs. In each round every agent meets a stop and something else goes wrong. Each stop
//! must be resumed exactly once, and a turn that a kill cuts short must be reported.
//!
//! `UNPARK_SOAK_SECONDS` makes it longer, and `UNPARK_SOAK_SEED` deals other rounds.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use fastrand::Rng;
use rustix::process::Signal;
use unpark_drill::{Record, Session, send_signal};

use crate::support::*;

const NAMES: [&str; 2] = ["one", "two"];
const USUAL_SECONDS: u64 = 15;
const MOST_SECONDS: u64 = 1800;
const MOST_ROUNDS: usize = 500;
/// More than the socket and the window's queue hold together.
const FLOOD_BYTES: usize = 500_000;
const DISK_BYTES: usize = 900 << 10;

/// How the test tells its copy in the namespaces where the small disk is, and which user namespace it has left.
const DISK: &str = "UNPARK_SOAK_DISK";
const OUTSIDE: &str = "UNPARK_SOAK_OUTSIDE";
/// Each user namespace has its own.
const WATCH_LIMIT: &str = "/proc/sys/user/max_inotify_watches";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mishap {
    SupervisorKilled,
    AgentKilled,
    WindowStalled,
    DiskFull,
    WatchesExhausted,
}

use Mishap::*;

#[test]
fn every_stop_is_resumed_once_whatever_goes_wrong() {
    if let Some(disk) = env::var_os(DISK) {
        let outside = PathBuf::from(env::var_os(OUTSIDE).unwrap());
        assert_ne!(user_namespace(), outside, "the machine's own limits are not the soak's to change");
        return soak(Some(disk.into()));
    }
    let disk = tempfile::tempdir_in("/tmp").unwrap();
    let probe = in_namespaces(disk.path()).args(["test", "-w", WATCH_LIMIT]).output();
    if !probe.as_ref().is_ok_and(|probe| probe.status.success()) {
        let why = probe.map_or_else(|error| error.to_string(), |probe| said(&probe));
        skip(&format!("a full disk and exhausted inotify watches, which need namespaces: {}", why.trim()));
        return soak(None);
    }
    let mut copy = in_namespaces(disk.path());
    copy.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    let output = copy.env(DISK, disk.path()).env(OUTSIDE, user_namespace()).output().unwrap();
    println!("{}", said(&output));
    assert!(output.status.success() && said(&output).contains("1 passed"));
}

/// Runs its further arguments in private user and mount namespaces, with a small file system on `disk`.
fn in_namespaces(disk: &Path) -> Command {
    let script = format!(r#"mount -t tmpfs -o size={DISK_BYTES} soak "$0" && exec "$@""#);
    let mut command = Command::new("unshare");
    command.args(["--user", "--map-root-user", "--mount", "sh", "-c", &script]).arg(disk);
    command
}

fn user_namespace() -> PathBuf {
    fs::read_link("/proc/self/ns/user").unwrap()
}

fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} is no number")))
}

/// Deals every mishap once, and then goes on until the time is up.
fn soak(disk: Option<PathBuf>) {
    let seed = number("UNPARK_SOAK_SEED", 1);
    let end = Instant::now() + Duration::from_secs(number("UNPARK_SOAK_SECONDS", USUAL_SECONDS).min(MOST_SECONDS));
    let machine = Machine::new();
    let mut deck = vec![SupervisorKilled, AgentKilled, WindowStalled];
    if let Some(disk) = &disk {
        fs::create_dir(machine.path("home/.local")).unwrap();
        symlink(disk, machine.path("home/.local/state")).unwrap();
        deck.extend([DiskFull, WatchesExhausted]);
    }
    let mut rng = Rng::with_seed(seed);
    let mut tally = Tally::default();
    for round in 0..MOST_ROUNDS {
        if round >= deck.len() && Instant::now() > end {
            break;
        }
        let card = round % deck.len();
        if card == 0 {
            rng.shuffle(&mut deck);
        }
        println!("seed {seed}, round {round}: {:?}", deck[card]);
        play(&machine, deck[card], &mut rng, &mut tally);
    }
    assert_eq!(machine.stand_in.log().harms(), []);
    // A late second resume would show only here.
    let all = machine.claude_config().records();
    assert_eq!((count(&all, Record::is_stop), count(&all, is_resume)), (tally.stops, tally.stops));
    println!("{tally:?}");
}

#[derive(Debug, Default)]
struct Tally {
    stops: usize,
    reported_mid_turn: usize,
}

fn play(machine: &Machine, mishap: Mishap, rng: &mut Rng, tally: &mut Tally) {
    let victim = rng.usize(..NAMES.len());
    let no_watches = (mishap == WatchesExhausted).then(|| exhaust_watches(machine, NAMES[victim]));
    let lanes = NAMES.map(|name| Lane::open(machine, name));
    let victim = &lanes[victim];
    let ballast = (mishap == DiskFull && rng.bool()).then(|| fill_disk(machine));

    let reset = in_seconds(1);
    let faults =
        [Fault::Limit { resets_at: reset }, Fault::Limit { resets_at: reset }, Fault::Overloaded, Fault::Throttled];
    let fault = rng.choice(faults).unwrap();
    let earliest = if matches!(fault, Fault::Limit { .. }) { reset } else { Timestamp::MIN };
    machine.api(Conditions::failing(fault));
    lanes.iter().for_each(Lane::prompt);
    wait_for("every stop", || lanes.iter().all(|lane| lane.records().iter().any(Record::is_stop)));
    let ballast = ballast.or_else(|| (mishap == DiskFull).then(|| fill_disk(machine)));
    // Slow answers give a kill the chance to land in mid-turn.
    machine.api(Conditions { delay: Duration::from_millis(500), ..Conditions::default() });

    match mishap {
        SupervisorKilled | AgentKilled => {
            let (moment, in_mid_turn) = (Instant::now() + Duration::from_millis(rng.u64(..2500)), rng.bool());
            wait_for("the moment", || {
                if in_mid_turn { victim.records().iter().any(is_resume) } else { Instant::now() > moment }
            });
            victim.kill(mishap);
        }
        WindowStalled => victim.stall_window_until_answered(),
        DiskFull => wait_for("a warning", || lanes.iter().all(|lane| lane.output().contains("not outlive a reboot"))),
        WatchesExhausted => victim.has_logged("no file events"),
    }
    let killed = |lane: &Lane| lane.name == victim.name && matches!(mishap, SupervisorKilled | AgentKilled);
    for lane in &lanes {
        wait_for(&format!("{} to be answered", lane.name), || lane.is_answered() || killed(lane) && lane.is_reported());
        tally.reported_mid_turn += usize::from(!lane.is_answered());
    }
    if let Some(ballast) = ballast {
        // Once the agents are quiet, no event is left that would save a record by chance.
        machine.comes_to_rest();
        let stale = lanes.each_ref().map(Lane::stored);
        fs::remove_file(ballast).unwrap();
        wait_for("the records to be saved", || lanes.iter().zip(&stale).all(|(lane, stale)| lane.stored() != *stale));
    }
    if let Some(limit) = no_watches {
        fs::write(WATCH_LIMIT, limit).unwrap();
    }
    for lane in &lanes {
        let at_rest = |session: Session| session.state == "idle" || killed(lane) && session.pid.is_none();
        wait_for(&format!("{} to be at rest", lane.name), || session(machine, lane.name).map_or(killed(lane), at_rest));
        tally.stops += lane.has_one_resume_for_each_stop(earliest);
    }
    assert_eq!(machine.reconcile(), "");
}

/// Watches that are there stay, so `name` is stopped and has to ask for new ones. Gives the limit as it was.
fn exhaust_watches(machine: &Machine, name: &str) -> String {
    let limit = fs::read_to_string(WATCH_LIMIT).unwrap();
    fs::write(WATCH_LIMIT, "0").unwrap();
    if session(machine, name).is_some() {
        machine.succeeds(&["stop", name]);
        wait_for("the session to end", || session(machine, name).is_none());
    }
    limit
}

fn fill_disk(machine: &Machine) -> PathBuf {
    let ballast = machine.path("home/.local/state/ballast");
    assert_eq!(fs::write(&ballast, vec![0; DISK_BYTES]).unwrap_err().kind(), io::ErrorKind::StorageFull);
    ballast
}

fn session(machine: &Machine, name: &str) -> Option<Session> {
    machine.sessions().unwrap().into_iter().find(|session| session.name == name)
}

fn is_resume(record: &Record) -> bool {
    record.is_prompt() && record.text().contains(RESUME)
}

fn count(records: &[Record], fits: fn(&Record) -> bool) -> usize {
    records.iter().filter(|record| fits(record)).count()
}

/// One session for the length of one round, in a window of its own.
struct Lane<'a> {
    machine: &'a Machine,
    name: &'static str,
    window: Terminal,
    agent: u32,
    supervisor: u32,
    conversation: String,
    opened: Timestamp,
}

impl<'a> Lane<'a> {
    /// Joins the session, reopens it or starts it, as the last round requires.
    fn open(machine: &'a Machine, name: &'static str) -> Self {
        let opened = Timestamp::now();
        wait_for("the last window to be gone", || {
            session(machine, name).is_none_or(|session| !session.attached || session.state == "exited")
        });
        let command: &[&str] =
            if session(machine, name).is_some() { &["attach", name] } else { &["run", "--name", name, "--", "claude"] };
        let window = machine.terminal("unpark", command).unwrap();
        let (agent, supervisor, conversation) = find(&format!("{name} to take keys"), || {
            let session = session(machine, name).filter(|session| session.attached && session.state == "idle")?;
            let listens = machine.stand_in.log().of(session.pid?).deeds().any(|deed| *deed == Deed::Listening);
            (listens && !window.output().is_empty()).then_some((
                session.pid?,
                session.supervisor_pid?,
                session.session_id?,
            ))
        });
        Self { machine, name, window, agent, supervisor, conversation, opened }
    }

    fn prompt(&self) {
        self.window.paste("do the work").unwrap();
        wait_for("the paste", || !self.machine.stand_in.log().of(self.agent).keys_since(self.opened).is_empty());
        self.window.press(ENTER).unwrap();
    }

    fn kill(&self, mishap: Mishap) {
        send_signal(if mishap == AgentKilled { self.agent } else { self.supervisor }, Signal::KILL).unwrap();
        self.machine.sees_the_end_of(self.agent);
        self.machine.sees_the_end_of(self.supervisor);
        self.machine.reconcile();
    }

    fn stall_window_until_answered(&self) {
        send_signal(self.window.pid(), Signal::STOP).unwrap();
        let flood = format!("yes {:079} | head -c {FLOOD_BYTES} > /proc/{}/fd/1", 0, self.agent);
        assert!(self.machine.run("sh", &["-c", &flood], b"").unwrap().status.success());
        wait_for("an answer behind the stalled window", || self.is_answered());
        send_signal(self.window.pid(), Signal::CONT).unwrap();
        self.machine.run("sh", &["-c", &format!("echo caught-up > /proc/{}/fd/1", self.agent)], b"").unwrap();
        wait_for("the window to catch up", || self.output().contains("caught-up"));
        assert!(self.window.output().len() < FLOOD_BYTES, "the window was never skipped");
    }

    fn output(&self) -> String {
        String::from_utf8_lossy(&self.window.output()).into_owned()
    }

    fn stored(&self) -> Vec<u8> {
        fs::read(self.machine.state_dir().join(format!("sessions/{}.json", self.name))).unwrap()
    }

    /// This round's messages.
    fn records(&self) -> Vec<Record> {
        let ours = |record: &Record| record.session_id == self.conversation && record.timestamp > self.opened;
        self.machine.claude_config().records().into_iter().filter(ours).collect()
    }

    fn is_answered(&self) -> bool {
        self.records().last().is_some_and(|record| record.is_answer() && record.text().contains(RESUME))
    }

    fn is_reported(&self) -> bool {
        session(self.machine, self.name).and_then(|session| session.reason).is_some_and(|why| why.contains("mid-turn"))
    }

    fn has_logged(&self, words: &str) {
        let fits = |line: &serde_json::Value| {
            let at: Timestamp = line["at"].as_str().unwrap().parse().unwrap();
            at > self.opened && line["session"] == self.name && line["detail"].to_string().contains(words)
        };
        wait_for(words, || self.machine.journal().iter().any(fits));
    }

    /// Gives the number of stops. On a slow machine a resume may meet the fault again.
    fn has_one_resume_for_each_stop(&self, earliest: Timestamp) -> usize {
        let records: Vec<_> = self.records().into_iter().filter(|it| it.is_stop() || is_resume(it)).collect();
        let in_order = |pair: &[Record]| matches!(pair, [stop, resume] if stop.is_stop() && is_resume(resume) && resume.timestamp >= earliest);
        assert!(records.chunks(2).all(in_order), "{}: {records:#?}", self.name);
        records.len() / 2
    }
}
