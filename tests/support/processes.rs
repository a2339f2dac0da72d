//! Other processes, as the system sees them. Linux is asked through `/proc`, since a small one has no `ps`.

use super::*;

pub struct Process {
    /// As `ps` gives it. `Z` is for a process that has ended.
    pub state: char,
    pub parent: u32,
    pub resident_kib: u64,
    /// Its arguments, with spaces between them.
    pub command_line: String,
}

#[cfg(target_os = "linux")]
impl Machine {
    /// `None` once it is gone.
    pub fn process(&self, pid: u32) -> Option<Process> {
        let read =
            |file| Some(String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/{file}")).ok()?).into_owned());
        let status = read("status")?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        let state = field("State:")?.chars().next()?;
        Some(Process {
            // That is the first thread's. The process keeps its files and locks until the last one has gone.
            state: if state == 'Z' && field("Threads:")? != "1" { 'X' } else { state },
            parent: field("PPid:")?.parse().unwrap(),
            // A zombie has none.
            resident_kib: field("VmRSS:").map_or(0, |size| size.parse().unwrap()),
            command_line: read("cmdline")?.trim_end_matches('\0').replace('\0', " "),
        })
    }

    pub fn processes(&self) -> Vec<Process> {
        let entries = std::fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|entry| self.process(entry.file_name().to_str()?.parse().ok()?)).collect()
    }
}

#[cfg(not(target_os = "linux"))]
impl Machine {
    /// `None` once it is gone.
    pub fn process(&self, pid: u32) -> Option<Process> {
        self.listed_by_ps(&["-p", &pid.to_string()]).pop()
    }

    pub fn processes(&self) -> Vec<Process> {
        self.listed_by_ps(&["-A"])
    }

    fn listed_by_ps(&self, which: &[&str]) -> Vec<Process> {
        let ps = self.run("ps", &[&["-ww", "-o", "state=,ppid=,rss=,args="], which].concat(), b"");
        let read = |line: &str| {
            let mut words = line.split_whitespace();
            Some(Process {
                state: words.next()?.chars().next()?,
                parent: words.next()?.parse().ok()?,
                resident_kib: words.next()?.parse().ok()?,
                command_line: Vec::from_iter(words).join(" "),
            })
        };
        String::from_utf8_lossy(&ps.unwrap().stdout).lines().filter_map(read).collect()
    }
}
