//! Shows progress events on stderr: a bar on a terminal, plain lines anywhere else.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::output;
use crate::base::model::{Event, Progress};
use crate::report::short;

/// How often a log gets a line while a phase goes on.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// Runs `work` with a sink for its events. The bar is gone by the time this returns.
pub fn watch<T>(work: impl FnOnce(Progress) -> T) -> T {
    if io::stderr().is_terminal() && !ProgressBar::no_length().is_hidden() && !tracing::enabled!(tracing::Level::DEBUG)
    {
        let bar = ProgressBar::no_length().with_style(style("{spinner} {msg}"));
        let result = work(&|event| draw(&bar, event));
        bar.finish_and_clear();
        return result;
    }
    let log = Mutex::new(Log::new(Instant::now()));
    work(&|event| match event {
        Event::Warning(_) | Event::Killed(_) | Event::Judged(_) | Event::Found(_) => tell(event),
        event => {
            if let Some(line) = log.lock().line(event, Instant::now()) {
                output::note(&line);
            }
        }
    })
}

/// A sink for short work that outlives any bar.
pub fn log_phases(event: Event) {
    match event {
        Event::Phase { name, .. } => output::note(&name),
        event => tell(event),
    }
}

/// Prints an event that is news, and not only progress.
pub fn tell(event: Event) {
    match event {
        Event::Warning(message) => output::warn(&message),
        Event::Found(report) => {
            short::findings(&report).iter().for_each(|line| output::print_to_stderr(&format!("Found {line}")))
        }
        Event::Phase { .. } | Event::Step | Event::Killed(_) | Event::Judged(_) => {}
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

fn draw(bar: &ProgressBar, event: Event) {
    match event {
        Event::Phase { name, total } => {
            bar.set_message(name);
            bar.set_length(total.unwrap_or(0) as u64);
            bar.reset();
            bar.set_style(style(match total {
                Some(_) => "{spinner} {msg} [{bar:30}] {pos}/{len} ({elapsed}, about {eta} left)",
                None => "{spinner} {msg} ({elapsed})",
            }));
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Event::Step => bar.inc(1),
        Event::Killed(_) => {}
        event => bar.suspend(|| tell(event)),
    }
}

/// Decides which events earn a line in a log.
struct Log {
    phase: String,
    total: Option<usize>,
    done: usize,
    last_line: Instant,
}

impl Log {
    fn new(now: Instant) -> Log {
        Log { phase: String::new(), total: None, done: 0, last_line: now }
    }

    fn line(&mut self, event: Event, now: Instant) -> Option<String> {
        if let Event::Phase { name, total } = event {
            *self = Log { phase: name, total, ..Log::new(now) };
        } else {
            self.done += 1;
            if now - self.last_line < LINE_INTERVAL {
                return None;
            }
            self.last_line = now;
        }
        Some(match self.total {
            Some(total) => format!("{}: {}/{total}", self.phase, self.done),
            None => self.phase.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gets_a_line_for_each_phase_and_few_for_its_steps() {
        let start = Instant::now();
        let phase = |name: &str, total| Event::Phase { name: name.to_owned(), total };
        let cases = [
            (0, phase("Building", None), Some("Building")),
            (1, phase("Testing", Some(4)), Some("Testing: 0/4")),
            (10, Event::Step, None),
            (11, Event::Step, Some("Testing: 2/4")),
            (12, Event::Step, None),
        ];
        let mut log = Log::new(start);
        for (second, event, expected) in cases {
            assert_eq!(log.line(event, start + Duration::from_secs(second)).as_deref(), expected, "at {second} s");
        }
    }
}
