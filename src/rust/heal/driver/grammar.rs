// A test is one term: calls nested down to literals. This builds terms that are well typed, and varies them.

use std::iter::once;

use super::random::{Form, Literal, Random, form_of};
use super::table::{Role, Table};

#[derive(Clone, PartialEq)]
pub enum Term {
    /// The index of its kind, and its value.
    Literal(usize, Literal),
    /// The index of a way to get a value from an operation, and a term for each of that operation's arguments.
    Call(usize, Vec<Term>),
}

/// The height of a kind that cannot be made.
const NEVER: usize = 99;
pub const USUAL_HEIGHT: usize = 3;

impl Term {
    pub fn kind(&self, table: &Table) -> usize {
        match self {
            Term::Literal(kind, _) => *kind,
            Term::Call(way, _) => table.ways[*way].kind,
        }
    }

    /// Itself and all below it, each before its arguments.
    pub fn parts(&self) -> Vec<&Term> {
        let (mut parts, mut pending): (Vec<&Term>, Vec<&Term>) = (Vec::new(), vec![self]);
        while let Some(term) = pending.pop() {
            parts.push(term);
            if let Term::Call(_, arguments) = term {
                pending.extend(arguments.iter().rev());
            }
        }
        parts
    }

    /// A copy with `new` in place of `old`, which is one of its parts.
    pub fn with(&self, old: &Term, new: &Term) -> Term {
        match self {
            _ if std::ptr::eq(self, old) => new.clone(),
            Term::Literal(..) => self.clone(),
            Term::Call(way, arguments) => Term::Call(*way, arguments.iter().map(|term| term.with(old, new)).collect()),
        }
    }

    /// A copy with `new` in place of every part that equals `old`.
    pub fn with_all(&self, old: &Term, new: &Term) -> Term {
        match self {
            _ if self == old => new.clone(),
            Term::Literal(..) => self.clone(),
            Term::Call(way, arguments) => Term::Call(*way, arguments.iter().map(|it| it.with_all(old, new)).collect()),
        }
    }

    /// The number of the file whose private items the term uses, or 0 if it uses none.
    pub fn home(&self, table: &Table) -> usize {
        match self {
            Term::Literal(..) => 0,
            Term::Call(way, arguments) => {
                arguments.iter().map(|term| term.home(table)).fold(table.operation(*way).home, usize::max)
            }
        }
    }
}

/// The terms that a test in one place can hold: in a file of the crate, or outside it. Lists are indexed by kind.
pub struct Grammar<'a> {
    table: &'a Table,
    pub forms: Vec<Option<Form>>,
    /// The least nesting that each kind, and each way, needs.
    heights: Vec<usize>,
    way_heights: Vec<usize>,
    makers: Vec<Vec<usize>>,
    /// Ways that take the kind, and as which argument.
    users: Vec<Vec<(usize, usize)>>,
    /// The ways into the user's code whose arguments can all be made.
    pub entries: Vec<usize>,
    /// More such ways, which are tried only on a call that is known to tell a mutant apart.
    coarse: Vec<usize>,
}

impl<'a> Grammar<'a> {
    pub fn new(table: &'a Table, home: usize, banned: &[usize]) -> Grammar<'a> {
        let forms: Vec<Option<Form>> = table.kinds.iter().map(|kind| form_of(kind.name)).collect();
        let is_standard = |way: usize| [Role::Standard, Role::List].contains(&table.operation(way).role);
        let allowed = |way: &usize| {
            [0, home].contains(&table.operation(*way).home) && !banned.contains(&table.operation(*way).id)
        };
        let ways: Vec<usize> = (0..table.ways.len()).filter(allowed).collect();
        let mut makers: Vec<Vec<usize>> = vec![Vec::new(); forms.len()];
        for &way in ways.iter().filter(|way| table.operation(**way).role != Role::View) {
            makers[table.ways[way].kind].push(way);
        }
        // A string is better written down than fetched from some call that returns one.
        for ways in makers.iter_mut().filter(|ways| ways.iter().any(|way| is_standard(*way))) {
            ways.retain(|way| is_standard(*way));
        }
        let mut heights: Vec<usize> = forms.iter().map(|form| if form.is_some() { 0 } else { NEVER }).collect();
        let mut way_heights: Vec<usize> = vec![NEVER; table.ways.len()];
        for _ in 0..8 {
            for &way in &ways {
                let needs = table.operation(way).parameters.iter().map(|parameter| heights[parameter.kind]);
                way_heights[way] = NEVER.min(needs.max().unwrap_or(0) + 1);
            }
            for (height, ways) in heights.iter_mut().zip(&makers) {
                *height = ways.iter().map(|way| way_heights[*way]).fold(*height, usize::min);
            }
        }
        let callable = ways.into_iter().filter(|way| way_heights[*way] < NEVER && !is_standard(*way));
        let (coarse, entries): (Vec<usize>, Vec<usize>) = callable.partition(|way| table.ways[*way].is_coarse());
        let mut users: Vec<Vec<(usize, usize)>> = vec![Vec::new(); forms.len()];
        for &way in &entries {
            for (index, parameter) in table.operation(way).parameters.iter().enumerate() {
                if !makers[parameter.kind].iter().any(|way| is_standard(*way)) && forms[parameter.kind].is_none() {
                    users[parameter.kind].push((way, index));
                }
            }
        }
        Grammar { table, forms, heights, way_heights, makers, users, entries, coarse }
    }

    pub fn can_make(&self, kind: usize) -> bool {
        self.heights[kind] < NEVER
    }

    pub fn make(&self, kind: usize, height: usize, random: &mut Random) -> Option<Term> {
        if let Some(form) = self.forms[kind] {
            return Some(Term::Literal(kind, random.fresh(form)));
        }
        let height: usize = height.max(self.heights[kind]).min(NEVER - 1);
        let ways: Vec<usize> =
            self.makers[kind].iter().copied().filter(|way| self.way_heights[*way] <= height).collect();
        self.call(*random.pick(&ways)?, None, height, random)
    }

    /// A term for `way`, with one argument perhaps given.
    pub fn call(&self, way: usize, given: Option<(usize, &Term)>, height: usize, random: &mut Random) -> Option<Term> {
        let operation = self.table.operation(way);
        let count: usize = if operation.role == Role::List { random.below(4) } else { operation.parameters.len() };
        let argument = |index: usize| match given {
            Some((at, term)) if at == index => Some(term.clone()),
            _ => self.make(self.table.parameter_at(way, index).kind, random.below(height.max(1)), random),
        };
        Some(Term::Call(way, (0..count).map(argument).collect::<Option<Vec<Term>>>()?))
    }

    /// `term` passed on to some call.
    pub fn pass_on(&self, term: &Term, random: &mut Random) -> Option<Term> {
        let &(way, index) = random.pick(&self.users[term.kind(self.table)])?;
        self.call(way, Some((index, term)), USUAL_HEIGHT, random)
    }

    pub fn can_show(&self, term: &Term) -> bool {
        self.table.kinds[term.kind(self.table)].show.is_some()
    }

    /// `term`, passed on until there is something to look at.
    pub fn observe(&self, mut term: Term, random: &mut Random) -> Option<Term> {
        for _ in 0..3 {
            let is_plain: bool = self.table.kinds[term.kind(self.table)].name != "()" && self.can_show(&term);
            if is_plain && !random.one_in(3) {
                break;
            }
            term = self.pass_on(&term, random).unwrap_or(term);
        }
        Some(term).filter(|term| self.can_show(term))
    }

    /// The same call, for any of the values that it yields.
    pub fn siblings(&self, term: &Term) -> Vec<Term> {
        match term {
            Term::Literal(..) => Vec::new(),
            Term::Call(way, arguments) => {
                let operation: usize = self.table.ways[*way].operation;
                let same = self
                    .entries
                    .iter()
                    .chain(&self.coarse)
                    .filter(|other| self.table.ways[**other].operation == operation);
                same.map(|other| Term::Call(*other, arguments.clone())).collect()
            }
        }
    }

    /// `term` with one change, which may take a part from `donor`.
    pub fn vary(&self, term: &Term, donor: &Term, random: &mut Random) -> Option<Term> {
        let parts: Vec<&Term> = term.parts();
        let literal = |part: &&Term| if let Term::Literal(_, literal) = part { Some(literal.clone()) } else { None };
        random.recent = parts.iter().filter_map(literal).collect();
        let (literals, calls): (Vec<&Term>, Vec<&Term>) =
            parts.iter().copied().partition(|part| literal(part).is_some());
        let part: &Term = random.pick(if literals.is_empty() || random.state % 5 < 2 { &calls } else { &literals })?;
        let kind: usize = part.kind(self.table);
        let alike = |source: &Term, random: &mut Random| -> Option<Term> {
            let found: Vec<&Term> = source.parts().into_iter().filter(|it| it.kind(self.table) == kind).collect();
            random.pick(&found).map(|term| (*term).clone())
        };
        let new: Term = match (part, random.below(10)) {
            (_, 0) => alike(donor, random)?,
            (_, 1) => alike(term, random)?,
            (Term::Literal(_, literal), _) => Term::Literal(kind, random.vary(literal, self.forms[kind]?)),
            (Term::Call(way, arguments), _) if self.table.operation(*way).role == Role::List => {
                let (at, item) = (random.below(arguments.len() + 1), self.table.parameter_at(*way, 0).kind);
                let after = arguments.iter().skip(at + random.below(2)).cloned();
                let added = once(self.make(item, USUAL_HEIGHT, random)?).take(random.below(3));
                Term::Call(*way, arguments[..at].iter().cloned().chain(added).chain(after).collect())
            }
            (_, 2..=3) => return self.observe(self.pass_on(part, random)?, random),
            (_, 4) => return self.observe(random.pick(&self.siblings(part))?.clone(), random),
            (_, 5) => self.make(kind, USUAL_HEIGHT, random)?,
            _ => {
                let keeps_kind = |user: &&(usize, usize)| self.table.ways[user.0].kind == kind;
                let changers: Vec<&(usize, usize)> = self.users[kind].iter().filter(keeps_kind).collect();
                let &&(way, index) = random.pick(&changers)?;
                self.call(way, Some((index, part)), USUAL_HEIGHT, random)?
            }
        };
        Some(term.with(part, &new))
    }
}
