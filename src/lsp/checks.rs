//! Runs one check at a time, and turns its report into diagnostics.

use std::collections::{BTreeMap, BTreeSet};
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
    /// The files whose diagnostics have been sent since it began.
    published: BTreeSet<Utf8PathBuf>,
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
                self.running = Some(Running { purpose, published: BTreeSet::new(), _check: check });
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
            Update::Killed(id) => return self.close_gap(&id),
            Update::Said(line) => return self.client.progress(self.count, "report", &line),
            Update::Ended(ended) => ended,
        };
        let published = self.running.take().map(|running| running.published).unwrap_or_default();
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
            Purpose::Gaps => self.show_markers(&report, &published),
            Purpose::Test => self
                .insert_tests(&report)
                .unwrap_or_else(|error| self.client.show(Severity::Information, &format!("{error:#}"))),
        }
        self.client.progress(self.count, "end", &report.verdict);
    }

    /// A gap goes when its last mutant is killed, without waiting for the other mutants.
    fn close_gap(&mut self, id: &str) {
        let mut changed = Vec::new();
        for (path, markers) in &mut self.markers {
            markers.iter_mut().for_each(|(_, marker)| marker.mutant_ids.retain(|own| own != id));
            let closed = markers.extract_if(.., |(_, marker)| marker.mutant_ids.is_empty()).count();
            changed.extend((closed > 0).then(|| path.clone()));
        }
        changed.iter().for_each(|path| self.publish(path));
        self.running.iter_mut().for_each(|running| running.published.extend(changed.iter().cloned()));
    }

    fn show_markers(&mut self, report: &Report, published: &BTreeSet<Utf8PathBuf>) {
        let sent: BTreeMap<&Utf8PathBuf, _> = published.iter().map(|path| (path, self.diagnostics(path))).collect();
        let mut files: BTreeSet<Utf8PathBuf> = std::mem::take(&mut self.markers).into_keys().collect();
        for marker in editor::markers(report) {
            let path = self.settings.root.join(&marker.mutant.file);
            let range = text::range_of(&marker.mutant, &fs::read_to_string(&path).unwrap_or_default());
            self.markers.entry(path).or_default().push((range, marker));
        }
        files.extend(self.markers.keys().chain(self.documents.keys()).cloned());
        files.iter().filter(|path| sent.get(path) != Some(&self.diagnostics(path))).for_each(|path| self.publish(path));
    }
}
