//! The code actions on a gap: write a proved test for it, or accept it.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8Path;
use serde_json::{Value, json};

use super::checks::Purpose;
use super::text::{self, Range};
use super::{Server, diagnostic};
use crate::base::files;
use crate::base::model::Report;
use crate::heal::place;
use crate::languages::Languages;
use crate::system::process::output_of;

pub const WRITE_TEST: &str = "deployproof.writeTest";
pub const ACCEPT: &str = "deployproof.accept";

/// The protocol has no way to ask for text, so there is an action for each class and reason.
const REASONS: [(&str, &str); 2] =
    [("EQUIVALENT", "the change makes no difference"), ("EXCLUDED", "it is not worth a test")];

impl Server<'_> {
    pub(super) fn code_actions(&self, params: &Value) -> Result<Value> {
        let range: Range = serde_json::from_value(params["range"].clone())?;
        let mut actions = Vec::new();
        for marked in self.markers_at(params, range.start, range.end) {
            let mut add = |title: String, command: &str, arguments: Value| {
                let command = json!({ "title": title, "command": command, "arguments": arguments });
                actions.push(json!({ "title": title, "kind": "quickfix", "diagnostics": [diagnostic(marked)], "command": command }));
            };
            let id = &marked.1.id;
            add(format!("Write a test for this gap in `{}`", marked.1.mutant.function), WRITE_TEST, json!([id]));
            for (class, reason) in REASONS {
                add(format!("Accept this gap: {reason}"), ACCEPT, json!([id, class, reason]));
            }
        }
        Ok(actions.into())
    }

    pub(super) fn execute(&mut self, params: &Value) -> Result<Value> {
        let arguments: Vec<String> = serde_json::from_value(params["arguments"].clone())?;
        let mut markers = self.markers.values().flatten().map(|(_, marker)| marker);
        let marker =
            markers.find(|marker| Some(&marker.id) == arguments.first()).context("that gap is no longer there")?;
        let ids = marker.mutant_ids.clone();
        match (params["command"].as_str(), &arguments[1..]) {
            (Some(WRITE_TEST), []) => {
                self.start(Purpose::Test, vec!["--suggest-tests".to_owned(), format!("--mutant={}", ids.join(","))])
            }
            (Some(ACCEPT), [class, reason]) => {
                self.stop();
                let mut accept = Command::new(std::env::current_exe()?);
                accept.arg("accept").args([format!("--class={class}"), format!("--reason={reason}")]).args(ids);
                let output = output_of(accept.current_dir(&self.settings.current_dir));
                self.start(Purpose::Gaps, Vec::new());
                output?;
            }
            _ => bail!("no such command"),
        }
        Ok(Value::Null)
    }

    /// Has the editor add the report's tests to its buffers, where the user can read them before saving.
    pub(super) fn insert_tests(&self, report: &Report) -> Result<()> {
        let (testing, root) = (&report.mutation_testing, &self.settings.root);
        let obstacle = testing.unhealed.first().map(|it| &it.reason).or(testing.collection_error.as_ref());
        ensure!(!testing.synthesized_tests.is_empty(), "no test was found: {}", obstacle.unwrap_or(&report.verdict));
        let read = |file: &Utf8Path| match self.documents.get(&root.join(file)) {
            Some(document) => Ok(document.text.clone()),
            None => place::read(root, file),
        };
        let (mut created, mut edits) = (Vec::new(), Vec::new());
        let mut write = |file: &Utf8Path, new: &str| {
            let path = root.join(file);
            if !path.exists() && !self.documents.contains_key(&path) {
                match self.client.creates_files {
                    true => created.push(
                        json!({ "kind": "create", "uri": self.uri(&path), "options": { "ignoreIfExists": true } }),
                    ),
                    false => files::write(&path, "")?,
                }
            }
            edits.push((self.uri(&path), json!([text::insertion(&read(file)?, new)])));
            Ok(())
        };
        Languages::new(&self.settings).add_tests(&Vec::from_iter(&testing.synthesized_tests), &read, &mut write)?;
        let edit = if created.is_empty() {
            json!({ "changes": serde_json::Map::from_iter(edits) })
        } else {
            let of_document = |(uri, edits)| json!({ "textDocument": { "uri": uri, "version": null }, "edits": edits });
            json!({ "documentChanges": Vec::from_iter(created.into_iter().chain(edits.into_iter().map(of_document))) })
        };
        self.client.request("workspace/applyEdit", json!({ "label": "Add a test", "edit": edit }));
        Ok(())
    }
}
