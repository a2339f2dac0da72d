//! What followed a stop.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Author, Kind, Stop};

/// A longer silence within a turn is not drawn as work.
const LONGEST_STEP: SignedDuration = SignedDuration::from_mins(30);

/// A record, without its text.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub at: Timestamp,
    pub subagent: bool,
    pub what: What,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum What {
    Stop { cut: bool },
    Prompt(Author),
    Answer,
    ToolResult,
    TurnEnd,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AfterStop {
    pub resumed_at: Option<Timestamp>,
    /// `None` where work went on without a prompt.
    pub by: Option<Author>,
    pub stopped_again: bool,
}

/// From when work could have gone on, where that is known.
pub fn ready_at(stop: &Stop) -> Option<Timestamp> {
    match stop.cause.kind {
        Kind::UsageLimit => stop.cause.reset.map(|reset| reset.at.max(stop.at)),
        Kind::Transient => Some(stop.at),
        Kind::NeedsHuman => None,
    }
}

/// Moments by their time, each with its index in the file, which breaks ties.
pub struct Timeline(Vec<(usize, Moment)>);

impl Timeline {
    pub fn new(moments: Vec<Moment>) -> Self {
        let mut moments: Vec<_> = moments.into_iter().enumerate().collect();
        moments.sort_by_key(|(_, moment)| moment.at);
        // A file can repeat its own records, and a stop must not follow itself.
        let mut last_stop = None;
        moments.retain(|(_, moment)| {
            let this = (moment.at, moment.subagent);
            !matches!(moment.what, What::Stop { .. }) || last_stop.replace(this) != Some(this)
        });
        Self(moments)
    }

    /// What followed the stop that is moment number `index`.
    pub fn after(&self, stop: &Stop, index: usize) -> AfterStop {
        let next = self.0.partition_point(|(other, moment)| (moment.at, *other) <= (stop.at, index));
        let later = self.0[next..].iter().map(|(_, moment)| *moment);
        if !stop.subagent {
            return follow(later.filter(|moment| !moment.subagent));
        }
        // The main thread hears of a subagent's stop at once, and answers or meets the same limit. Neither resumes it.
        let ready = ready_at(stop).unwrap_or(stop.at);
        follow(later.skip_while(|moment| match moment.what {
            What::Prompt(author) => moment.subagent || author == Author::Background,
            What::Answer => moment.at < ready,
            _ => true,
        }))
    }

    /// The stretches in which the agent was at work.
    pub fn work(&self) -> Vec<Range<Timestamp>> {
        let mut stretches: Vec<Range<Timestamp>> = Vec::new();
        let mut in_turn = false;
        for (_, moment) in &self.0 {
            let goes_on = in_turn && !matches!(moment.what, What::Prompt(_));
            match stretches.last_mut() {
                Some(last) if goes_on && moment.at.duration_since(last.end) <= LONGEST_STEP => last.end = moment.at,
                _ => stretches.push(moment.at..moment.at),
            }
            in_turn = !matches!(moment.what, What::Stop { .. } | What::TurnEnd);
        }
        stretches.retain(|stretch| !stretch.is_empty());
        stretches
    }
}

fn follow(later: impl Iterator<Item = Moment>) -> AfterStop {
    let mut after_stop = AfterStop::default();
    let mut answered = false;
    for Moment { at, what, .. } in later {
        match what {
            // The front of a cut stream is no answer.
            What::Stop { cut } => return AfterStop { stopped_again: cut || !answered, ..after_stop },
            What::Answer => {
                answered = true;
                after_stop.resumed_at.get_or_insert(at);
            }
            _ if answered => break,
            What::Prompt(author) if after_stop.by.is_none_or(|by| by == Author::Background) => {
                (after_stop.resumed_at, after_stop.by) = (Some(at), Some(author));
            }
            _ => {}
        }
    }
    after_stop
}
