//! Runs one check at a time, and turns its report into diagnostics.

use std::collections::BTreeSet;
use std::fs;

use camino::Utf8PathBuf;

use super::client::Severity;
use super::{News, Server, text};
use crate::background::{BackgroundCheck, Update};
use crate::base::model::Report;
use crate::report::editor;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Gaps,
    /// To find a test for some mutants. The diagnostics stay as they are.
    Test,
}

pub struct Running {
    purpose: Purpose,
    _check: BackgroundCheck,
}

impl Server<'_> {
    /// A check that is still going is out of date, and is dropped.
    pub(super) fn start(&mut self, purpose: Purpose, more: Vec<String>) {
        self.stop();
        self.count += 1;
        let (news, number) = (self.news.clone(), self.count);
        let tell = move |update| drop(news.send(News::Check(number, update)));
        match BackgroundCheck::start(&self.settings.current_dir, self.arguments.iter().chain(&more), tell) {
            Ok(check) => {
                self.running = Some(Running { purpose, _check: check });
                self.client.progress(number, "begin", "Checking");
            }
            Err(error) => self.client.show(Severity::Warning, &format!("{error:#}")),
        }
    }

    pub(super) fn stop(&mut self) {
        if self.running.take().is_some() {
            self.client.progress(self.count, "end", "Stopped");
        }
    }

    pub(super) fn follow(&mut self, update: Update) {
        let Some(purpose) = self.running.as_ref().map(|running| running.purpose) else { return };
        let ended = match update {
            Update::Said(line) => return self.client.progress(self.count, "report", &line),
            Update::Ended(ended) => ended,
        };
        self.running = None;
        let report = match ended {
            Ok(report) => report,
            Err(error) => {
                self.client.progress(self.count, "end", "Failed");
                return self.client.show(Severity::Warning, &format!("{error:#}"));
            }
        };
        // Code that does not compile is rust-analyzer's news, so it gets no message of ours on top.
        report.mutation_testing.collection_error.iter().for_each(|error| self.client.log(error));
        match purpose {
            Purpose::Gaps => self.show_markers(&report),
            Purpose::Test => self
                .insert_tests(&report)
                .unwrap_or_else(|error| self.client.show(Severity::Information, &format!("{error:#}"))),
        }
        self.client.progress(self.count, "end", &report.verdict);
    }

    fn show_markers(&mut self, report: &Report) {
        let mut files: BTreeSet<Utf8PathBuf> = std::mem::take(&mut self.markers).into_keys().collect();
        for marker in editor::markers(report) {
            let path = self.settings.root.join(&marker.mutant.file);
            let range = text::range_of(&marker.mutant, &fs::read_to_string(&path).unwrap_or_default());
            self.markers.entry(path).or_default().push((range, marker));
        }
        files.extend(self.markers.keys().chain(self.documents.keys()).cloned());
        files.iter().for_each(|path| self.publish(path));
    }
}
