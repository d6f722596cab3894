//! Measurements and a line of history, made up in memory for this module's tests.

use super::*;
use crate::base::model::{Identity, Judged, Measurement, Mutant, Outcome, Status, digest};

/// The one mutant of a function whose body is its own.
pub fn judged(function: &str, status: Status) -> Judged {
    let mutant = Mutant {
        file: "src/lib.rs".into(),
        function: function.to_owned(),
        module: "demo".to_owned(),
        line: 1,
        identity: Identity::new(">=".to_owned(), ">".to_owned(), 0, digest([function])),
        ..Mutant::default()
    };
    with_id(Judged { mutant, outcome: Outcome::new(status, None) })
}

pub fn with_id(mut judged: Judged) -> Judged {
    let mutant = &mut judged.mutant;
    mutant.id = mutant.identity.id(mutant.file.as_str(), &mutant.function, mutant.operator);
    judged
}

pub fn row(function: &str, status: Status) -> Row {
    Row::new(&judged(function, status).mutant, status)
}

pub fn fresh(mutants: impl IntoIterator<Item = Judged>) -> Fresh {
    Fresh::new(Measurement { mutants: mutants.into_iter().collect(), complete: true, ..Default::default() }).unwrap()
}

/// The main branch, and the working tree of a change to it.
#[derive(Clone, Default)]
pub struct History {
    pub base: Base,
    pub candidate: Ledgers,
}

impl History {
    pub fn adopt(mode: Mode, fresh: &Fresh) -> History {
        let candidate = update(&Ledgers::default(), None, fresh, Some(mode)).unwrap();
        let mut history = History { candidate, ..History::default() };
        history.land();
        history
    }

    pub fn land(&mut self) {
        self.base =
            Base { reference: "main".into(), commit: digest([&self.base.commit]), ledgers: self.candidate.clone() };
    }

    pub fn update(&mut self, fresh: &Fresh) {
        self.candidate = update(&self.candidate, Some(&self.base), fresh, None).unwrap();
    }

    pub fn try_admit(&mut self, function: &str, fresh: &Fresh, algorithm: Algorithm) -> anyhow::Result<Vec<Admission>> {
        let grounds = Grounds { class: Class::Equivalent, reason: "same".to_owned() };
        let request = Request { ids: &[row(function, Status::Killed).id], files: &[], grounds, algorithm };
        admit(&mut self.candidate, Some(&self.base), fresh, &request)
    }

    pub fn admit(&mut self, function: &str, fresh: &Fresh, algorithm: Algorithm) {
        self.try_admit(function, fresh, algorithm).unwrap();
    }

    pub fn certify(&mut self, fresh: &Fresh) {
        certify(&mut self.candidate, &self.base, fresh, "migration").unwrap();
    }

    pub fn certificate(&mut self) -> &mut Certificate {
        self.candidate.certificate.as_mut().unwrap()
    }

    pub fn rows(&mut self) -> &mut Vec<Row> {
        &mut self.candidate.baseline.as_mut().unwrap().rows
    }

    /// The rules that a change to sources breaks.
    pub fn broken(&self, fresh: &Fresh) -> Vec<Rule> {
        self.broken_touching(fresh, Some("src/lib.rs"))
    }

    pub fn broken_touching(&self, fresh: &Fresh, touched: Option<&str>) -> Vec<Rule> {
        let ruling = verify(Change { base: &self.base, candidate: &self.candidate, fresh, touched });
        assert!(ruling.violations.iter().all(|violation| !violation.fix.is_empty()));
        let mut rules: Vec<Rule> = ruling.violations.iter().map(|violation| violation.rule).collect();
        rules.dedup();
        rules
    }

    /// The same, after `baseline update --base`.
    pub fn updated(&mut self, fresh: &Fresh) -> Vec<Rule> {
        self.update(fresh);
        self.broken(fresh)
    }
}
