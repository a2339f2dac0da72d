//! The terminal's round trip and throughput, beside tmux, dtach and a bare PTY. One program runs at a time.

use std::time::Duration;

use anyhow::{Context, Result};
use unpark_drill::Scratch;
use unpark_watcher::programs::on_path;

use crate::measure::{Samples, Window, scratch};

const WRAPPERS: [&str; 4] = ["bare PTY", "dtach", "tmux", "unpark"];
const ROUNDS: usize = 7;

/// Runs `work` on a window in which `script` runs under a wrapper. The script prints `@` when it is ready, and ends on `q`.
fn under(scratch: &Scratch, wrapper: &str, script: &str, work: impl FnOnce(&mut Window) -> Result<()>) -> Result<()> {
    let socket = scratch.path("run/socket");
    let socket = socket.to_str().context("the scratch path is not text")?;
    let mut command = match wrapper {
        "dtach" => scratch.command("dtach", &["-c", socket, "-E", "sh"]),
        "tmux" => scratch.command("tmux", &["-S", socket, "-f", "/dev/null", "new-session", "sh"]),
        "unpark" => scratch.command("unpark", &["run", "--", "sh"]),
        _ => scratch.command("sh", &[]),
    };
    let mut window = Window::open(command.args(["-c", script]))?;
    window.wait_for(b'@')?;
    // Start-up redraws are not part of the measure.
    std::thread::sleep(Duration::from_millis(300));
    let outcome = work(&mut window);
    window.press(b"q")?;
    window.child.wait()?;
    // tmux leaves its socket behind.
    let _ = std::fs::remove_file(socket);
    outcome
}

/// The samples of each wrapper that is installed, taken in turns.
fn compare(
    scratch: &Scratch,
    script: &str,
    work: impl Fn(&mut Window, &mut Samples) -> Result<()>,
) -> Result<Vec<(&'static str, Samples)>> {
    let installed = |wrapper: &&str| !matches!(*wrapper, "dtach" | "tmux") || on_path(wrapper).is_some();
    let mut results: Vec<_> =
        WRAPPERS.into_iter().filter(installed).map(|wrapper| (wrapper, Samples::default())).collect();
    for _ in 0..ROUNDS {
        for (wrapper, samples) in &mut results {
            under(scratch, wrapper, script, |window| work(window, samples))?;
        }
    }
    Ok(results)
}

pub fn echo() -> Result<()> {
    let script = "stty -icanon -echo intr q; printf @; exec cat";
    let results = compare(&scratch()?, script, |window, samples| {
        (0..400).try_for_each(|_| {
            std::thread::sleep(Duration::from_millis(2));
            samples.time(|| window.press(b"&").and_then(|()| window.wait_for(b'&')))
        })
    })?;
    results.iter().for_each(|(wrapper, samples)| println!("{wrapper:9} {samples}"));
    Ok(())
}

pub fn throughput() -> Result<()> {
    let line = "\x1b[32m   Compiling\x1b[0m some-crate v1.2.3, with enough words after it to make an ordinary line\n";
    for bytes in [100_000, 2_000_000] {
        let scratch = scratch()?;
        scratch.write("project/output", line.repeat(bytes / line.len()))?;
        let script = "stty -echo intr q; printf @; read go; cat output; printf '&'; exec sleep 30";
        let results = compare(&scratch, script, |window, samples| {
            samples.time(|| window.press(b"\r").and_then(|()| window.wait_for(b'&')))
        })?;
        let rates = results
            .iter()
            .map(|(wrapper, samples)| format!("{wrapper} {:.1}", bytes as f64 / 1000.0 / samples.median()));
        println!("{:4} kB, median MB/s of {ROUNDS}: {}", bytes / 1000, rates.collect::<Vec<_>>().join(", "));
    }
    Ok(())
}
