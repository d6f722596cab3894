//! Finds the earlier row that each fresh row continues. Strict mode goes by id; plain mode follows the code.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use itertools::Itertools;
use similar::{DiffTag, capture_diff_slices};

use super::names::Renames;
use super::{Fresh, Mode, Row};
use crate::base::model::{Judged, Operator};

/// Each round follows a chain of functions that are renamed together one call further.
const RENAME_ROUNDS: usize = 8;

pub struct Pairing<'a> {
    /// By the fresh row's id.
    earlier: HashMap<&'a str, &'a Row>,
    /// By the earlier row's id.
    later: HashMap<&'a str, &'a Row>,
}

impl<'a> Pairing<'a> {
    pub fn new(earlier: &'a [Row], fresh: &'a Fresh, mode: Mode) -> Pairing<'a> {
        let mut pairing = Pairing { earlier: HashMap::new(), later: HashMap::new() };
        let mut old: Vec<&Row> = earlier.iter().collect();
        let mut new: Vec<&Row> = fresh.rows.iter().chain(&fresh.left_out).collect();
        if mode == Mode::Plain {
            pairing.pair_equal_edits(&old, &new);
        }
        pairing.pair_by(&mut old, &mut new, |row| Some(&row.id));
        if mode == Mode::Plain {
            // Where several functions have one body, the likeliest partner comes first.
            pairing.pair_by(&mut old, &mut new, |row| Some((place_in_body(row)?, last_segment(&row.function))));
            pairing.pair_by(&mut old, &mut new, |row| Some((place_in_body(row)?, &row.file, row.outcome)));
            pairing.pair_by(&mut old, &mut new, |row| Some((place_in_body(row)?, row.outcome)));
            pairing.pair_by(&mut old, &mut new, place_in_body);
            pairing.pair_across_renames(earlier, &new, fresh);
        }
        pairing
    }

    /// The row that `fresh` continues.
    pub fn earlier(&self, fresh: &Row) -> Option<&'a Row> {
        self.earlier.get(fresh.id.as_str()).copied()
    }

    /// What became of `earlier`, in the population or left out of it. `None` if its code is gone.
    pub fn later(&self, earlier: &Row) -> Option<&'a Row> {
        self.later.get(earlier.id.as_str()).copied()
    }

    fn pair(&mut self, old: &'a Row, new: &'a Row) {
        if self.later(old).is_none() && self.earlier(new).is_none() {
            self.later.insert(&old.id, new);
            self.earlier.insert(&new.id, old);
        }
    }

    /// Pairs the rows that are still single and have equal keys, in order.
    fn pair_by<K: Hash + Eq>(&mut self, old: &mut Vec<&'a Row>, new: &mut Vec<&'a Row>, key: fn(&'a Row) -> Option<K>) {
        old.retain(|row| self.later(row).is_none());
        new.retain(|row| self.earlier(row).is_none());
        let mut waiting = old.iter().rev().filter_map(|row| Some((key(row)?, *row))).into_group_map();
        for row in new {
            if let Some(partner) = key(row).and_then(|key| waiting.get_mut(&key)?.pop()) {
                self.pair(partner, row);
            }
        }
    }

    /// Adding or deleting one of a function's equal edits shifts the others' ordinals, and with them their ids.
    /// Their lines tell which is which.
    fn pair_equal_edits(&mut self, old: &[&'a Row], new: &[&'a Row]) {
        let mut groups: HashMap<[&str; 4], [BTreeMap<usize, &Row>; 2]> = HashMap::new();
        for (side, rows) in [old, new].into_iter().enumerate() {
            for row in rows {
                let key: [&str; 4] = [&row.file, &row.function, &row.operator, &row.edit];
                groups.entry(key).or_default()[side].insert(row.ordinal, row);
            }
        }
        for sides in groups.into_values() {
            let [mut old, mut new]: [Vec<&Row>; 2] = sides.map(|side| side.into_values().collect());
            if old.first().zip(new.first()).is_none_or(|(old, new)| old.body == new.body) {
                continue;
            }
            let lines = |rows: &[&'a Row]| -> Vec<&'a str> { rows.iter().map(|row| row.context.as_str()).collect() };
            let mut hunks: Vec<[Vec<&Row>; 2]> = Vec::new();
            for operation in capture_diff_slices(similar::Algorithm::Myers, &lines(&old), &lines(&new)) {
                let (tag, old_range, new_range) = operation.as_tag_tuple();
                if tag == DiffTag::Equal {
                    old[old_range].iter().zip(&new[new_range]).for_each(|(old, new)| self.pair(old, new));
                } else {
                    hunks.push([old[old_range].to_vec(), new[new_range].to_vec()]);
                }
            }
            // First the lines that only moved, then those that were edited where they stand, then any.
            self.pair_by(&mut old, &mut new, |row| Some(&row.context));
            for [mut old, mut new] in hunks.into_iter().chain([[old, new]]) {
                self.pair_by(&mut old, &mut new, |row| Some(&row.id));
                self.pair_by(&mut old, &mut new, |_| Some(()));
            }
        }
    }

    /// A rename also changes the bodies and edits that mention the name. Undoing it finds their earlier rows.
    fn pair_across_renames(&mut self, earlier: &'a [Row], single: &[&'a Row], fresh: &Fresh) {
        let mut renames = Renames::default();
        for _ in 0..RENAME_ROUNDS {
            let mut vanished: HashMap<&str, &Row> = HashMap::new();
            let mut bodies: HashMap<(&str, &str), &Row> = HashMap::new();
            for old in earlier {
                if let Some(new) = self.later(old) {
                    renames.learn(old, new);
                } else {
                    vanished.insert(&old.id, old);
                    bodies.insert((&old.context, &old.edit), old);
                }
            }
            let paired = self.later.len();
            for row in single {
                let Some(Judged { mutant, .. }) = fresh.mutants.get(&row.id).filter(|_| self.earlier(row).is_none())
                else {
                    continue;
                };
                let edit = renames.former_edit(&mutant.identity);
                let mut partner = vanished.get(renames.former_id(row, &edit).as_str()).copied();
                if partner.is_none() && mutant.operator == Operator::FunctionBody {
                    partner = bodies.get(&(renames.context(mutant).as_str(), edit.as_str())).copied();
                }
                if let Some(partner) = partner {
                    self.pair(partner, row);
                }
            }
            if self.later.len() == paired {
                return;
            }
        }
    }
}

fn place_in_body(row: &Row) -> Option<(&str, &str, &str, usize)> {
    (!row.body.is_empty()).then_some((&row.body, &row.operator, &row.edit, row.ordinal))
}

fn last_segment(function: &str) -> &str {
    function.rsplit("::").next().unwrap_or(function)
}

#[cfg(test)]
mod tests {
    use super::super::testing::{fresh, judged, with_id};
    use super::*;
    use crate::base::model::{Identity, Status};

    /// `function` is `file/name`; `body` lists the lines, each of which has one mutant that edits its first word.
    fn function(function: &str, body: &str) -> Vec<Judged> {
        let (file, name) = function.split_once('/').unwrap();
        let lines: Vec<&str> = body.split("; ").collect();
        let token = |line: &str| line.split(' ').next().unwrap().to_owned();
        let mutant = |(index, line): (usize, &&str)| {
            let mut one = judged(name, Status::Survived);
            let ordinal = lines[..index].iter().filter(|other| token(other) == token(line)).count();
            one.mutant.identity =
                Identity::new(token(line), String::new(), ordinal, crate::base::model::digest([body]));
            (one.mutant.file, one.mutant.original_code) = (file.into(), line.to_string());
            one.mutant.description = format!("{function}#{index}");
            with_id(one)
        };
        lines.iter().enumerate().map(mutant).collect()
    }

    fn pairs(old: &[(&str, &str)], new: &[(&str, &str)], mode: Mode) -> String {
        let [old, new] = [old, new].map(|side| fresh(side.iter().flat_map(|(name, body)| function(name, body))));
        let pairing = Pairing::new(&old.rows, &new, mode);
        let pair = |row: &Row| Some(format!("{}>{}", pairing.earlier(row)?.change, row.change));
        let mut pairs: Vec<String> = new.rows.iter().filter_map(pair).collect();
        pairs.sort();
        pairs.join(" ")
    }

    #[test]
    fn plain_mode_follows_the_code() {
        type Side = &'static [(&'static str, &'static str)];
        let cases: &[(&str, Side, Side, &str)] = &[
            ("renamed", &[("x/f", "< a")], &[("x/g", "< a")], "x/f#0>x/g#0"),
            ("moved", &[("x/f", "< a")], &[("y/f", "< a")], "x/f#0>y/f#0"),
            ("renamed and edited", &[("x/f", "< a")], &[("x/g", "< b")], ""),
            ("copied", &[("x/f", "< a")], &[("x/e", "< a"), ("x/f", "< a")], "x/f#0>x/f#0"),
            ("equal bodies moved", &[("x/f", "< a"), ("x/g", "< a")], &[("y/g", "< a")], "x/g#0>y/g#0"),
            ("edited", &[("x/f", "< a")], &[("x/f", "< b")], "x/f#0>x/f#0"),
            ("equal edit deleted", &[("x/f", "< a; < b")], &[("x/f", "< b")], "x/f#1>x/f#0"),
            ("equal edit added", &[("x/f", "< b")], &[("x/f", "< a; < b")], "x/f#0>x/f#1"),
            ("equal edits swapped", &[("x/f", "< a; < b")], &[("x/f", "< b; < a")], "x/f#0>x/f#1 x/f#1>x/f#0"),
            ("equal lines edited", &[("x/f", "< a; < a")], &[("x/f", "< b; < a")], "x/f#0>x/f#0 x/f#1>x/f#1"),
            (
                "equal edit deleted, and the other edited",
                &[("x/f", "< a; < b; < c")],
                &[("x/f", "< b; < d")],
                "x/f#1>x/f#0 x/f#2>x/f#1",
            ),
            (
                "equal edits reversed",
                &[("x/f", "< a; < b; < c")],
                &[("x/f", "< c; < b; < a")],
                "x/f#0>x/f#2 x/f#1>x/f#1 x/f#2>x/f#0",
            ),
            ("equal bodies renamed", &[("x/f", "< a"), ("y/g", "< a")], &[("y/h", "< a")], "y/g#0>y/h#0"),
            (
                "equal bodies moved to another type",
                &[("x/A::f", "< a"), ("x/A::g", "< a")],
                &[("x/B::g", "< a")],
                "x/A::g#0>x/B::g#0",
            ),
            (
                "equal bodies all renamed",
                &[("x/a", "< a"), ("x/b", "< a")],
                &[("x/c", "< a"), ("x/d", "< a")],
                "x/a#0>x/c#0 x/b#0>x/d#0",
            ),
            (
                "caller of a renamed function",
                &[("x/f", "< a"), ("x/user", "f(); ff()")],
                &[("x/g", "< a"), ("x/user", "g(); gg()")],
                "x/f#0>x/g#0 x/user#0>x/user#0",
            ),
        ];
        for (name, old, new, expected) in cases {
            assert_eq!(pairs(old, new, Mode::Plain), *expected, "{name}");
        }
    }

    #[test]
    fn a_renamed_function_may_call_itself_or_another_renamed_one() {
        let measure = |functions: &[(&str, &str)]| {
            fresh(functions.iter().flat_map(|(name, line)| {
                let mut mutants = function(&format!("x/{name}"), line);
                let mut whole = mutants[0].clone();
                let mutant = &mut whole.mutant;
                mutant.identity = Identity::new(String::new(), "0".into(), 0, mutant.identity.body.clone());
                (mutant.operator, mutant.column) = (Operator::FunctionBody, name.len() + 7);
                mutant.original_code = format!("fn {name}() {{ {line} }}");
                mutants.push(with_id(whole));
                mutants
            }))
        };
        let old = measure(&[("up", "up(1)"), ("top", "up(2)"), ("gone", "up(3)")]);
        let new = measure(&[("rise", "rise(1)"), ("summit", "rise(2)"), ("other", "rise(4)")]);
        let pairing = Pairing::new(&old.rows, &new, Mode::Plain);
        let former: Vec<_> = new.rows.iter().map(|row| pairing.earlier(row).map(|old| &*old.function)).collect();
        assert_eq!(former, [None, None, Some("up"), Some("up"), Some("top"), Some("top")]);
    }

    #[test]
    fn of_equal_bodies_the_one_with_the_same_fate_is_the_partner() {
        let old = fresh([("x/f", Status::Killed), ("x/g", Status::Survived)].map(|(name, status)| Judged {
            outcome: crate::base::model::Outcome::new(status, None),
            ..function(name, "< a").remove(0)
        }));
        let new = fresh(function("y/h", "< a"));
        assert_eq!(Pairing::new(&old.rows, &new, Mode::Plain).earlier(&new.rows[0]).unwrap().function, "g");
    }

    #[test]
    fn strict_mode_goes_by_id() {
        assert_eq!(pairs(&[("x/f", "< a")], &[("x/g", "< a")], Mode::Strict), "");
        assert_eq!(pairs(&[("x/f", "< a; < b")], &[("x/f", "< b")], Mode::Strict), "x/f#0>x/f#0");
    }
}
