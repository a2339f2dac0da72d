//! Reads one transcript. A byte search finds the stops, and only the lines around them are parsed.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use memchr::memmem::Finder;
use unpark_agents::source::{Source, Subject};
use unpark_hook::Object;
use unpark_policy::{Settings, Stop, Wordings};
use unpark_watcher::classify::Failure;
use unpark_watcher::records::{self, Rest};
use unpark_watcher::tail::BULKY;
use unpark_watcher::{Body, Dialect, Entry};

use crate::compressed::{Frames, is_compressed};
use crate::files::Trouble;
use crate::lines;
use crate::timeline::{Moment, What, ready_at};

/// Small enough to stay in a core's own cache between the read and the search.
const BUFFER: usize = 128 << 10;
/// Records are written a little out of order, so this many are read before a stop and after its answer.
const SLACK: usize = 16;
/// A file in whose first records no agent shows is no transcript.
const RECORDS_TO_RECOGNISE: usize = 64;
/// What lies beyond is a server's error page.
const MAX_MESSAGE_BYTES: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    AroundStops,
    Whole,
}

/// A kind of transcript, with its agent's name.
pub type Known = (&'static str, &'static Source);

pub struct Scan {
    pub agent: &'static str,
    pub source: &'static Source,
    pub stops: Vec<Found>,
    /// In file order.
    pub moments: Vec<Moment>,
    pub skipped_lines: u64,
    /// Why the rest of the file was not read.
    pub trouble: Option<Trouble>,
    pub blind_spot: Option<&'static str>,
}

pub struct Found {
    pub stop: Stop,
    pub message: String,
    pub subject: Subject,
    /// Its index in [`Scan::moments`].
    pub moment: usize,
}

pub fn scan(path: &Path, sources: &[Known], settings: &Settings, depth: Depth) -> Result<Scan, Trouble> {
    let file = File::open(path)?;
    let plain = BufReader::with_capacity(BUFFER, &file);
    if is_compressed(path) {
        // There is no going back for the lines before a stop.
        scan_text(BufReader::with_capacity(BUFFER, Frames::new(plain)), &file, sources, settings, Depth::Whole)
    } else {
        scan_text(plain, &file, sources, settings, depth)
    }
}

fn scan_text(
    mut text: impl BufRead,
    file: &File,
    sources: &[Known],
    settings: &Settings,
    depth: Depth,
) -> Result<Scan, Trouble> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = text.fill_buf()? {
        return Err(Trouble::Utf16);
    }
    let mut reader = None;
    let (mut strangers, mut damaged) = (0, 0);
    let outcome = lines::each(text, |place, line| {
        let Some(line) = line.map(trimmed) else {
            damaged += 1;
            return Ok(());
        };
        if reader.is_none() && strangers < RECORDS_TO_RECOGNISE {
            let rest = records::each(&String::from_utf8_lossy(line), |record| {
                if reader.is_none() {
                    let source = sources.iter().find(|(_, source)| (source.recognises)(record));
                    reader = source.map(|&known| Reader::new(file, known, record, settings, depth));
                    strangers += usize::from(reader.is_none());
                }
            });
            damaged += u64::from(reader.is_none() && rest == Rest::Damage);
        }
        reader.as_mut().filter(|_| !line.is_empty()).map_or(Ok(()), |reader| reader.pass(place, line))
    });
    let Some(Reader { scan, .. }) = reader else {
        outcome?;
        return Err(if strangers == 0 && damaged == 0 { Trouble::Empty } else { Trouble::NotATranscript });
    };
    let trouble = outcome.err().map(Trouble::Part);
    Ok(Scan { skipped_lines: scan.skipped_lines + damaged, trouble, ..scan })
}

fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// How far the latest stop has been followed.
#[derive(Clone, Copy)]
enum Pursuit {
    /// Until the main thread answers, at this time or later.
    Unanswered(Timestamp),
    /// Until the answer proves to be more than the front of a cut stream.
    Answered,
    Over {
        slack: usize,
    },
}

struct Reader<'a> {
    file: &'a File,
    depth: Depth,
    needle: Finder<'static>,
    dialect: Box<dyn Dialect>,
    wordings: Wordings,
    subject: Subject,
    /// The latest lines that were passed over, in case a stop comes next.
    passed_over: VecDeque<Range<u64>>,
    pursuit: Pursuit,
    scan: Scan,
}

impl<'a> Reader<'a> {
    fn new(file: &'a File, (agent, source): Known, first: &Object, settings: &Settings, depth: Depth) -> Self {
        Self {
            file,
            depth,
            needle: Finder::new(source.needle),
            dialect: (source.dialect)(),
            wordings: settings.wordings(agent),
            subject: (source.subject)(first),
            passed_over: VecDeque::new(),
            pursuit: Pursuit::Over { slack: 0 },
            scan: Scan {
                agent,
                source,
                stops: Vec::new(),
                moments: Vec::new(),
                skipped_lines: 0,
                trouble: None,
                blind_spot: (source.blind_spot)(first),
            },
        }
    }

    fn pass(&mut self, place: Range<u64>, line: &[u8]) -> io::Result<()> {
        match self.pursuit {
            Pursuit::Over { slack } if self.depth == Depth::AroundStops => {
                self.pursuit = Pursuit::Over { slack: slack.saturating_sub(1) };
                // A line that is plainly damaged is read, so that it is counted.
                if self.may_be_stop(line) || !matches!(line, [b'{', .., b'}']) {
                    self.catch_up()?;
                } else if slack == 0 || line.len() > BULKY {
                    self.pass_over(place);
                    return Ok(());
                }
                self.passed_over.clear();
            }
            _ => {}
        }
        self.read(line);
        Ok(())
    }

    fn pass_over(&mut self, place: Range<u64>) {
        if self.passed_over.len() == SLACK.max(self.dialect.records_before()) {
            self.passed_over.pop_front();
        }
        self.passed_over.push_back(place);
    }

    fn catch_up(&mut self) -> io::Result<()> {
        while let Some(place) = self.passed_over.pop_front() {
            let length = (place.end - place.start) as usize;
            if length <= BULKY {
                let mut line = vec![0; length];
                self.file.read_exact_at(&mut line, place.start)?;
                self.read(&line);
            }
        }
        Ok(())
    }

    fn may_be_stop(&self, line: &[u8]) -> bool {
        let Source { needle, may_be_stop, .. } = self.scan.source;
        self.needle.find_iter(line).any(|at| may_be_stop(line, &line[at + needle.len()..]))
    }

    fn read(&mut self, line: &[u8]) {
        // The check alone is several times faster than the lossy conversion.
        let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into);
        let mut is_understood = false;
        let rest = records::each(&text, |record| {
            if let Some(entry) = self.dialect.read(record, &self.wordings) {
                is_understood = true;
                self.take(entry, record);
            }
        });
        // A stop whose time cannot be read must not pass for bookkeeping.
        self.scan.skipped_lines += u64::from(rest == Rest::Damage || !is_understood && self.may_be_stop(line));
    }

    fn take(&mut self, Entry { at, subagent, body }: Entry, record: &Object) {
        let what = match body {
            Body::Stop { stop, failure: Failure { text: mut message, .. }, cut } => {
                let since = ready_at(&stop).filter(|_| subagent).unwrap_or(at);
                self.pursuit = Pursuit::Unanswered(match self.pursuit {
                    Pursuit::Unanswered(earlier) => earlier.max(since),
                    _ => since,
                });
                message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
                message.shrink_to_fit();
                let subject = (self.scan.source.subject)(record).or(&self.subject);
                self.scan.stops.push(Found { stop, message, subject, moment: self.scan.moments.len() });
                What::Stop { cut }
            }
            Body::Message { .. } => What::Answer,
            Body::Prompt(author) => What::Prompt(author),
            Body::ToolResult => What::ToolResult,
            Body::TurnEnded | Body::Interrupted => What::TurnEnd,
            _ => return,
        };
        self.pursuit = match (self.pursuit, what) {
            (Pursuit::Unanswered(since), What::Answer) if !subagent && at >= since => Pursuit::Answered,
            (Pursuit::Answered, _) if what != What::Answer => Pursuit::Over { slack: SLACK },
            (pursuit, _) => pursuit,
        };
        self.scan.moments.push(Moment { at, subagent, what });
    }
}

#[cfg(test)]
mod tests {
    use unpark_policy::{Cause, Kind};

    use super::*;

    /// An agent whose stop is explained by an earlier record.
    struct Remembering(String);

    impl Dialect for Remembering {
        fn records_before(&self) -> usize {
            50
        }

        fn read(&mut self, record: &Object, _: &Wordings) -> Option<Entry> {
            self.0.extend(record.text("note"));
            let (at, cause) = (Timestamp::MIN, Cause::new(Kind::Transient, ""));
            let stop = Stop { id: None, at, cause, subagent: false };
            let body = Body::Stop { stop, failure: Failure { text: self.0.clone(), ..Failure::default() }, cut: false };
            record.flag("failed").then_some(Entry { at, subagent: false, body })
        }
    }

    static REMEMBERING: Source = Source {
        folders: &[],
        recognises: |record| record.raw("id").is_some(),
        needle: "failed",
        may_be_stop: |_, _| true,
        dialect: || Box::new(Remembering(String::new())),
        is_preferred: false,
        subject: |record| Subject { session_id: record.text("id"), cwd: None },
        parent: |_| None,
        blind_spot: |_| None,
    };

    #[test]
    fn a_source_gets_the_records_that_it_asks_for_and_no_earlier_ones() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let notes = ["too early", "a", "b"].map(|note| format!("{{\"note\": \"{note}\"}}\n")).concat();
        std::fs::write(&file, format!("{{\"id\": \"s\"}}\n{notes}{}{{\"failed\": true}}", "{}\n".repeat(48))).unwrap();
        let stops =
            scan(file.path(), &[("other", &REMEMBERING)], &Settings::default(), Depth::AroundStops).unwrap().stops;
        assert_eq!((stops.len(), &*stops[0].message, stops[0].subject.session_id.as_deref()), (1, "ab", Some("s")));
    }
}
