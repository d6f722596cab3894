//! Writes a project's sources with probes in them, which tell what a test reaches. Every line stays where it was.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use camino::Utf8Path;
use itertools::Itertools;
use rayon::prelude::*;
use regex::RegexSet;

use super::protocol::MutatedFunction;
use crate::base::model::{FunctionId, Mutant, MutantIndex, NondeterminismHints, digest};
use crate::base::text::{BYTE_ORDER_MARK, indentation};
use crate::python::mutate::{self, COMPARISONS, Site};
use crate::python::project::{Project, Role, Source};
use crate::python::syntax::{self, Function, Parsed, range};

static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = [
        r"\b(random|secrets)\.|\b(urandom|uuid4)\(|@given\b",
        r"\btime\.(time|monotonic|perf_counter)\w*\(|\.(now|utcnow|today)\(",
        r"\.(bind|listen)\(\(|\bflock\(|Server\(",
        r"\b(Thread|ThreadPoolExecutor|Timer)\(",
        r"\bsleep\(|\btimeout=",
    ];
    RegexSet::new(patterns).expect("the patterns are valid")
});

#[derive(Default)]
pub struct Probes<'a> {
    /// Only of the files that have a probe.
    pub texts: BTreeMap<&'a Utf8Path, String>,
    /// By the site's number.
    pub mutants_at: HashMap<usize, Vec<MutantIndex>>,
    pub places: HashMap<MutantIndex, Place>,
    /// Each function's hints, and the digest of its text if it is test code.
    pub functions: HashMap<FunctionId, (NondeterminismHints, Option<String>)>,
    pub functions_in: HashMap<&'a Utf8Path, Vec<FunctionId>>,
}

pub struct Place {
    pub site: Site,
    pub function: Option<FunctionId>,
    /// Set if the edit lies in the body of that function.
    pub frame: Option<Frame>,
}

/// What it takes to compile one function by itself, on its own lines and in its own classes.
#[derive(Clone)]
pub struct Frame {
    headers: Vec<String>,
    /// From the start of its first line.
    bytes: Range<usize>,
    lines: (usize, usize),
}

/// The same in every run, so that what a test reached can be remembered. Two that collide only share their tests.
pub fn function_id(file: &Utf8Path, path: &str) -> FunctionId {
    FunctionId(u32::from_str_radix(&digest([file.as_str(), path])[..8], 16).unwrap_or_default())
}

impl<'a> Probes<'a> {
    pub fn new(project: &'a Project, mutants: &[&Mutant]) -> Result<Probes<'a>> {
        let by_file = MutantIndex::all(mutants.len()).zip(mutants.iter().copied()).into_group_map_by(|it| &*it.1.file);
        let parts = (project.sources.par_iter()).map(|(path, source)| {
            Probes::of_file(path, source, by_file.get(path.as_path()).map_or(&[], Vec::as_slice))
        });
        let mut all = Probes::default();
        for part in parts.collect::<Result<Vec<Probes>>>()? {
            all.texts.extend(part.texts);
            all.mutants_at.extend(part.mutants_at);
            all.places.extend(part.places);
            all.functions.extend(part.functions);
            all.functions_in.extend(part.functions_in);
        }
        Ok(all)
    }

    fn of_file(path: &'a Utf8Path, source: &Source, mutants: &[(MutantIndex, &Mutant)]) -> Result<Probes<'a>> {
        let (mut probes, mut splices) = (Probes::default(), Splices::default());
        let Ok(parsed) = Parsed::new(&source.text) else { return Ok(probes) };
        let functions = parsed.functions();
        for function in &functions {
            let (id, text) = (function_id(path, &function.path), parsed.source(function.definition));
            probes.functions.insert(id, (hints_in(text), (source.role == Role::Test).then(|| digest([text]))));
            probes.functions_in.entry(path).or_default().push(id);
            let entry = mutate::entry_of(syntax::without_docstring(&function.definition.body));
            if let Some(site) = entry.filter(|_| source.role == Role::Product || !mutants.is_empty()) {
                splices.note(&site, &format!("__dp__.enter({})", id.0));
            }
        }
        let found = if mutants.is_empty() { Vec::new() } else { mutate::walk(&parsed) };
        let sites: HashMap<_, &Site> =
            found.iter().map(|it| ((&it.edit.bytes, &it.edit.replacement), &it.edit.site)).collect();
        let mut numbers: HashMap<&Site, usize> = HashMap::new();
        for (index, mutant) in mutants {
            let site = *sites.get(&(&mutant.bytes, &mutant.replacement)).context("a mutant's code has changed")?;
            // A site goes by the index of its first mutant.
            let number = *numbers.entry(site).or_insert_with(|| splices.observe(site, index.0, &source.text));
            probes.mutants_at.entry(number).or_default().push(*index);
            let around =
                functions[..functions.partition_point(|it| range(it.definition).start <= mutant.bytes.start)].last();
            let is_in_body = |function: &&Function| {
                let start = function.definition.body.first().map_or(usize::MAX, |first| range(first).start);
                start <= mutant.bytes.start && mutant.bytes.end <= range(function.definition).end
            };
            let around = around.filter(is_in_body);
            let (function, frame) = around.map(|it| (function_id(path, &it.path), Frame::of(&parsed, it))).unzip();
            probes.places.insert(*index, Place { site: site.clone(), function, frame });
        }
        if !splices.0.is_empty() {
            probes.texts.insert(path, splices.apply(&source.text));
        }
        Ok(probes)
    }
}

fn hints_in(code: &str) -> NondeterminismHints {
    let signs = SIGNS.matches(code);
    let [random, clock, shared, threads, timing] = std::array::from_fn(|index| signs.matched(index));
    // Any attribute of a module or a class outlives a test.
    NondeterminismHints { random, clock, timing, shared, threads, global_state: true }
}

impl Frame {
    fn of(parsed: &Parsed, function: &Function) -> Frame {
        let whole = range(function.definition);
        let start = parsed.text[..whole.start].rfind('\n').map_or(0, |end| end + 1);
        let indent = indentation(&parsed.text[start..]);
        // Each header takes one more character of the function's own indentation, so tabs and blanks agree.
        let class = |(depth, name): (usize, &&str)| format!("{}class {name}:", indent.get(..depth).unwrap_or_default());
        let mut headers: Vec<String> = function.classes.iter().enumerate().map(class).collect();
        headers.extend((headers.is_empty() && !indent.is_empty()).then(|| "if __name__:".to_owned()));
        Frame { headers, bytes: start..whole.end, lines: (parsed.line(start), parsed.line(whole.end)) }
    }

    /// `source` is the text of the mutant's file.
    pub fn with(&self, mutant: &Mutant, source: &str) -> MutatedFunction {
        let padding = "\n".repeat(self.lines.0.saturating_sub(1 + self.headers.len()));
        let headers: String = self.headers.iter().map(|header| format!("{header}\n")).collect();
        let (before, after) =
            (&source[self.bytes.start..mutant.bytes.start], &source[mutant.bytes.end..self.bytes.end]);
        MutatedFunction {
            text: [&padding, &headers, before.trim_start_matches(BYTE_ORDER_MARK), &mutant.replacement, after, "\n"]
                .concat(),
            first_line: self.lines.0,
            last_line: self.lines.1,
            edited_line: mutant.line,
            line_shift: mutant.replacement.matches('\n').count() as isize - (mutant.end_line - mutant.line) as isize,
        }
    }
}

/// Each replaces a stretch of the source, most often an empty one. The key puts them in order, so that they nest.
#[derive(Default)]
struct Splices(Vec<((usize, isize, i8), usize, String)>);

impl Splices {
    /// Of two around the same bytes, the lower `layer` is the outer.
    fn wrap(&mut self, bytes: &Range<usize>, layer: i8, opening: String, closing: &str) {
        let length = bytes.len() as isize;
        self.0.push(((bytes.start, -length, layer), bytes.start, opening));
        self.0.push(((bytes.end, isize::MIN + length, -layer), bytes.end, closing.to_owned()));
    }

    /// Has `call`, which gives `None`, made on the way to `site`.
    fn note(&mut self, site: &Site, call: &str) {
        match site {
            Site::Statement(start) => self.0.push(((*start, isize::MIN / 2, 0), *start, format!("{call}; "))),
            Site::Expression(bytes) | Site::Condition(bytes) | Site::Comparison { whole: bytes, .. } => {
                self.wrap(bytes, 0, format!("({call} or ("), "))");
            }
        }
    }

    /// Returns `number`.
    fn observe(&mut self, site: &Site, number: usize, text: &str) -> usize {
        if let Site::Comparison { whole, sign } = site {
            let code = COMPARISONS.iter().position(|it| *it == &text[sign.clone()]).unwrap_or_default();
            self.wrap(whole, 2, format!("(__dp__.compare({number}, ("), ")))");
            self.0.push(((sign.start, 0, 0), sign.end, format!("), {code}, (")));
            return number;
        }
        self.note(site, &format!("__dp__.at({number})"));
        if let Site::Condition(bytes) = site {
            self.wrap(bytes, 1, format!("(__dp__.truth({number}, ("), ")))");
        }
        number
    }

    fn apply(mut self, source: &str) -> String {
        self.0.sort();
        let (mut text, mut done) = (String::new(), 0);
        for ((start, ..), end, splice) in self.0 {
            text.extend([&source[done..start], &splice]);
            done = end;
        }
        (text + &source[done..]).trim_start_matches(BYTE_ORDER_MARK).to_owned()
    }
}

#[test]
fn probes_nest_and_take_no_line() {
    let mut splices = Splices::default();
    let (text, comparison) = ("if a<1: f()", Site::Comparison { whole: 3..6, sign: 4..5 });
    for (number, site) in
        [Site::Expression(5..6), comparison, Site::Statement(8), Site::Condition(3..6)].iter().enumerate()
    {
        splices.observe(site, number, text);
    }
    let expected = "if (__dp__.at(3) or ((__dp__.truth(3, ((__dp__.compare(1, (a), 2, ((__dp__.at(0) or (1)))))))))): \
                    __dp__.at(2); f()";
    assert_eq!(splices.apply(text), expected);
}
