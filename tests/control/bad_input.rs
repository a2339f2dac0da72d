//! Each gets a clear answer, and the session lives on.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use super::*;

impl Machine {
    /// Where the only session listens.
    pub fn socket(&self) -> PathBuf {
        self.state_dir().join(format!("sockets/{}.sock", self.sessions().unwrap()[0].supervisor_pid.unwrap()))
    }
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let machine = Machine::new();
    let _ = ["one", "two"].map(|name| machine.session(name, &["cat"]));
    for name in ["three", "../one"] {
        Callee { machine: &machine, name }.refuses("prompt", &["true"], 1, "the sessions are: one, two");
    }
    Callee { machine: &machine, name: "one" }.refuses("wait", &["--for", "done"], 2, "the states are: starting");
}

#[test]
fn standard_input_is_taken_as_it_was_saved_and_within_the_limit() {
    let machine = Machine::new();
    let sh = machine.session("sh", &["bash"]);
    let given = |text: &[u8]| said(&machine.run("unpark", &["prompt", "sh", "-"], text).unwrap());
    assert!(given(&vec![b'x'; (1 << 20) + 1]).contains("over the limit of 1 MiB"));
    assert!(given(b"echo \xff").contains("not UTF-8"));
    assert_eq!(given(b"\xef\xbb\xbfecho one\r\n\r\necho two\r\n"), "one\ntwo\n");
    assert_eq!(sh.prompt("echo alive"), "alive\n");
}

in_every_shell![a_long_text_goes_in_whole, binary_output_comes_back_as_text];

fn a_long_text_goes_in_whole(shell: &str) {
    let machine = Machine::new();
    let lines = format!("{}\n", "x".repeat(99)).repeat(300);
    assert_eq!(machine.session("sh", &[shell]).prompt(&format!("printf %s '{lines}' | wc -c")).trim(), "30000");
}

fn binary_output_comes_back_as_text(shell: &str) {
    let machine = Machine::new();
    let sh = machine.session("sh", &[shell]);
    let every_pair: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_be_bytes).collect();
    // Each ends inside a sequence, and the last asks the terminal a question.
    for ending in ["\x1b]0;", "\x1bP", "\x1b[", "\x1b[c\x1b[6n"] {
        machine.write("project/binary", [&every_pair, ending.as_bytes()].concat()).unwrap();
        let text = sh.prompt("cat binary");
        assert!(text.contains('\u{fffd}') && !text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')));
        assert_eq!(sh.prompt("echo alive"), "alive\n");
    }
}

#[test]
fn malformed_frames_are_answered() {
    let machine = Machine::new();
    let sh = machine.session("sh", &["bash"]);
    for (bytes, answer) in [
        (&b"hello there"[..], "malformed frame"),
        (b"\0\xff\xff\xff\xff", "over the limit of 16 MiB"),
        (b"\0\0\0\0\x02{]", "malformed request"),
        (b"\0\0\0\0\x09{", "cut short"),
        (b"\x01\0\0\0\x01x", "must start with a request"),
    ] {
        let (mut stream, mut reply) = (UnixStream::connect(machine.socket()).unwrap(), Vec::new());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(bytes).unwrap();
        // macOS refuses this once the session has answered and closed.
        let _ = stream.shutdown(Shutdown::Write);
        stream.read_to_end(&mut reply).unwrap();
        assert!(String::from_utf8_lossy(&reply).contains(answer), "{reply:?}");
    }
    assert_eq!(sh.prompt("echo alive"), "alive\n");
}

#[test]
fn of_long_output_the_end_is_kept() {
    let machine = Machine::new();
    let answer = machine.session("sh", &["bash"]).succeeds("prompt", &["seq 200000"]);
    assert!(answer.truncated && answer.text.len() == 256 << 10 && answer.text.ends_with("\n199999\n200000\n"));
}

#[test]
fn endless_output_takes_bounded_memory_and_can_be_stopped() {
    let machine = Machine::new();
    let sh = machine.session("sh", &["bash"]);
    sh.succeeds("send", &["head -c 48000000 /dev/zero | tr '\\0' x; touch flooded; yes | head -c 1000000000"]);
    wait_long_for("48 MB to pass", || machine.path("project/flooded").exists());
    let (code, answer) = sh.call("wait", &["--timeout", "100ms"]);
    assert!(code == 124 && answer.truncated && answer.text.len() <= 256 << 10);
    let supervisor = machine.sessions().unwrap()[0].supervisor_pid.unwrap();
    let kibibytes = machine.process(supervisor).unwrap().resident_kib;
    assert!(kibibytes < 40_000, "the supervisor holds {kibibytes} KiB");
    sh.succeeds("send", &["--interrupt"]);
    assert_eq!(sh.prompt("echo alive"), "alive\n");
}
