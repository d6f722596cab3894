//! What a test's conduct so far says about it.

use crate::base::model::TestNoteKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    #[default]
    Sound,
    /// Gave two results for one mutant, or failed once, but passes steadily when it runs alone.
    Wavering,
    /// Fails now and then with no mutant on.
    Flaky,
}

#[derive(Debug, Default)]
pub(super) struct Trust {
    pub standing: Standing,
    /// It has wavered even when alone, so a clash is not the cause.
    pub wavered_alone: bool,
    pub confirmed_kills: u32,
}

impl Trust {
    pub fn doubts(&self) -> u8 {
        self.standing as u8
    }

    pub fn note(&self) -> Option<(TestNoteKind, &'static str)> {
        match self.standing {
            Standing::Sound => None,
            Standing::Wavering if self.wavered_alone => Some((
                TestNoteKind::Flaky,
                "fails only some of the time with a mutant, so only its steady failures count",
            )),
            Standing::Wavering => {
                Some((TestNoteKind::Serial, "failed beside other tests and passed alone, so it runs alone"))
            }
            Standing::Flaky => {
                Some((TestNoteKind::Flaky, "fails some of the time on the unchanged code, so it earns no kill"))
            }
        }
    }
}
