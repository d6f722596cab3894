//! One change, as the rules see it.

use super::{Base, Fresh, Ledgers, analyzer_difference};

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub base: &'a Base,
    pub candidate: &'a Ledgers,
    pub fresh: &'a Fresh,
    /// A source or test file that the change touches, if there is one. It matters only where there is `drift`.
    pub touched: Option<&'a str>,
}

impl Change<'_> {
    pub(super) fn update(&self) -> String {
        format!("run `deployproof baseline update --base {}` and commit the result", self.base.reference)
    }

    /// How the analyzer and the mode differ from the base's, if they do.
    pub fn drift(&self) -> Option<String> {
        let baseline = self.base.ledgers.baseline.as_ref()?;
        let mode =
            self.candidate.baseline.as_ref().map(|candidate| candidate.mode).filter(|mode| *mode != baseline.mode);
        let mode = mode.map(|mode| format!("mode {}, now {mode}", baseline.mode));
        let analyzer = analyzer_difference(&baseline.analyzer, &self.fresh.analyzer);
        analyzer.into_iter().chain(mode).reduce(|analyzer, mode| format!("{analyzer}; {mode}"))
    }

    /// Whether the change does nothing but record what another analyzer sees in the same code.
    pub(super) fn only_changes_analyzer(&self) -> bool {
        let recorded = self.base.ledgers.baseline.as_ref().map(|baseline| &baseline.analyzer);
        self.touched.is_none() && recorded.is_some_and(|recorded| *recorded != self.fresh.analyzer)
    }
}
