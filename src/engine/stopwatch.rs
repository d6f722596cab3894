//! Announces the phases of a run and times them.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use parking_lot::Mutex;

use crate::base::model::{Event, Progress, Timing};

pub struct Stopwatch<'a> {
    pub progress: Progress<'a>,
    starts: Arc<Mutex<Vec<(&'static str, Instant)>>>,
    /// If set, every phase is timed under this name.
    timed_as: Option<&'static str>,
}

impl<'a> Stopwatch<'a> {
    pub fn new(progress: Progress<'a>) -> Stopwatch<'a> {
        Stopwatch { progress, starts: Arc::default(), timed_as: None }
    }

    /// Begins the phase `name`, and returns a stopwatch whose own phases are all timed as part of it.
    pub fn all_as(&self, name: &'static str) -> Stopwatch<'a> {
        self.phase(name, None);
        Stopwatch { progress: self.progress, starts: self.starts.clone(), timed_as: Some(name) }
    }

    /// Ends the phase before it.
    pub fn phase(&self, name: &'static str, total: Option<usize>) {
        let mut starts = self.starts.lock();
        if total.is_some() || starts.last().is_none_or(|(last, _)| *last != name) {
            starts.push((self.timed_as.unwrap_or(name), Instant::now()));
            (self.progress)(Event::Phase { name: name.to_owned(), total });
        }
    }

    /// Work that is timed as part of another phase is not about today's code, so its verdicts are no news.
    pub fn tell(&self, news: Event) {
        if self.timed_as.is_none() {
            (self.progress)(news);
        }
    }

    pub fn step(&self) {
        (self.progress)(Event::Step);
    }

    /// Phases of one name are added up.
    pub fn finish(&self) -> Vec<Timing> {
        let starts = self.starts.lock();
        let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([Instant::now()]);
        let spans = starts.iter().zip(ends).map(|((name, start), end)| (*name, (end - *start).as_secs_f64()));
        let seconds = spans.into_grouping_map().sum();
        let names = starts.iter().map(|(name, _)| *name).unique();
        names.map(|name| Timing { phase: name.to_owned(), seconds: seconds[name] }).collect()
    }
}
