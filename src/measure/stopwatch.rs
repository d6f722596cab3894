//! Announces the phases of a run and times them.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::base::model::{Event, Progress, Timing};

pub struct Stopwatch<'a> {
    pub progress: Progress<'a>,
    starts: Mutex<Vec<(&'static str, Instant)>>,
}

impl<'a> Stopwatch<'a> {
    pub fn new(progress: Progress<'a>) -> Stopwatch<'a> {
        Stopwatch { progress, starts: Mutex::default() }
    }

    /// Ends the phase before it.
    pub fn phase(&self, name: &'static str, total: Option<usize>) {
        self.starts.lock().unwrap_or_else(PoisonError::into_inner).push((name, Instant::now()));
        (self.progress)(Event::Phase { name: name.to_owned(), total });
    }

    pub fn step(&self) {
        (self.progress)(Event::Step);
    }

    /// Phases of one name are added up.
    pub fn finish(self) -> Vec<Timing> {
        let starts = self.starts.into_inner().unwrap_or_else(PoisonError::into_inner);
        let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([Instant::now()]);
        let mut timings: Vec<Timing> = Vec::new();
        for ((name, start), end) in starts.iter().zip(ends) {
            let seconds = (end - *start).as_secs_f64();
            match timings.iter_mut().find(|timing| timing.phase == *name) {
                Some(timing) => timing.seconds += seconds,
                None => timings.push(Timing { phase: (*name).to_owned(), seconds }),
            }
        }
        timings
    }
}
