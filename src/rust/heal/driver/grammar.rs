// A test is one term: calls nested down to literals. This builds terms that are well typed, and varies them.

use std::iter::once;

use super::literals::{Dice, Form, Literal, form_of};
use super::table::{Role, Table};

#[derive(Clone, PartialEq)]
pub enum Term {
    /// With its kind.
    Literal(usize, Literal),
    /// A way, with its arguments.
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

    /// The file whose tests alone can hold it, or 0.
    pub fn home(&self, table: &Table) -> usize {
        match self {
            Term::Literal(..) => 0,
            Term::Call(way, arguments) => {
                arguments.iter().map(|term| term.home(table)).fold(table.operation(*way).home, usize::max)
            }
        }
    }
}

/// What the tests of one home can say. Lists are by kind.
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
        let entries: Vec<usize> =
            ways.into_iter().filter(|way| way_heights[*way] < NEVER && !is_standard(*way)).collect();
        let mut users: Vec<Vec<(usize, usize)>> = vec![Vec::new(); forms.len()];
        for &way in &entries {
            for (index, parameter) in table.operation(way).parameters.iter().enumerate() {
                if !makers[parameter.kind].iter().any(|way| is_standard(*way)) && forms[parameter.kind].is_none() {
                    users[parameter.kind].push((way, index));
                }
            }
        }
        Grammar { table, forms, heights, way_heights, makers, users, entries }
    }

    pub fn make(&self, kind: usize, height: usize, dice: &mut Dice) -> Option<Term> {
        if let Some(form) = self.forms[kind] {
            return Some(Term::Literal(kind, dice.fresh(form)));
        }
        let height: usize = height.max(self.heights[kind]).min(NEVER - 1);
        let ways: Vec<usize> =
            self.makers[kind].iter().copied().filter(|way| self.way_heights[*way] <= height).collect();
        self.call(*dice.pick(&ways)?, None, height, dice)
    }

    /// A term for `way`, with one argument perhaps given.
    pub fn call(&self, way: usize, given: Option<(usize, &Term)>, height: usize, dice: &mut Dice) -> Option<Term> {
        let operation = self.table.operation(way);
        let count: usize = if operation.role == Role::List { dice.below(4) } else { operation.parameters.len() };
        let argument = |index: usize| match given {
            Some((at, term)) if at == index => Some(term.clone()),
            _ => self.make(self.table.parameter_at(way, index).kind, dice.below(height.max(1)), dice),
        };
        Some(Term::Call(way, (0..count).map(argument).collect::<Option<Vec<Term>>>()?))
    }

    /// `term` passed on to some call.
    pub fn pass_on(&self, term: &Term, dice: &mut Dice) -> Option<Term> {
        let &(way, index) = dice.pick(&self.users[term.kind(self.table)])?;
        self.call(way, Some((index, term)), USUAL_HEIGHT, dice)
    }

    pub fn can_show(&self, term: &Term) -> bool {
        self.table.kinds[term.kind(self.table)].show.is_some()
    }

    /// `term`, passed on until there is something to look at.
    pub fn observe(&self, mut term: Term, dice: &mut Dice) -> Option<Term> {
        for _ in 0..3 {
            let is_plain: bool = self.table.kinds[term.kind(self.table)].name != "()" && self.can_show(&term);
            if is_plain && !dice.one_in(3) {
                break;
            }
            term = self.pass_on(&term, dice).unwrap_or(term);
        }
        Some(term).filter(|term| self.can_show(term))
    }

    /// The same call, for any of the values that it yields.
    pub fn siblings(&self, term: &Term) -> Vec<Term> {
        match term {
            Term::Literal(..) => Vec::new(),
            Term::Call(way, arguments) => {
                let operation: usize = self.table.ways[*way].operation;
                let same = self.entries.iter().filter(|other| self.table.ways[**other].operation == operation);
                same.map(|other| Term::Call(*other, arguments.clone())).collect()
            }
        }
    }

    /// `term` with one change, which may take a part from `donor`.
    pub fn vary(&self, term: &Term, donor: &Term, dice: &mut Dice) -> Option<Term> {
        let parts: Vec<&Term> = term.parts();
        let literal = |part: &&Term| if let Term::Literal(_, literal) = part { Some(literal.clone()) } else { None };
        dice.recent = parts.iter().filter_map(literal).collect();
        let (literals, calls): (Vec<&Term>, Vec<&Term>) =
            parts.iter().copied().partition(|part| literal(part).is_some());
        let part: &Term = dice.pick(if literals.is_empty() || dice.state % 5 < 2 { &calls } else { &literals })?;
        let kind: usize = part.kind(self.table);
        let alike = |source: &Term, dice: &mut Dice| -> Option<Term> {
            let found: Vec<&Term> = source.parts().into_iter().filter(|it| it.kind(self.table) == kind).collect();
            dice.pick(&found).map(|term| (*term).clone())
        };
        let new: Term = match (part, dice.below(10)) {
            (_, 0) => alike(donor, dice)?,
            (_, 1) => alike(term, dice)?,
            (Term::Literal(_, literal), _) => Term::Literal(kind, dice.vary(literal, self.forms[kind]?)),
            (Term::Call(way, arguments), _) if self.table.operation(*way).role == Role::List => {
                let (at, item) = (dice.below(arguments.len() + 1), self.table.parameter_at(*way, 0).kind);
                let after = arguments.iter().skip(at + dice.below(2)).cloned();
                let added = once(self.make(item, USUAL_HEIGHT, dice)?).take(dice.below(3));
                Term::Call(*way, arguments[..at].iter().cloned().chain(added).chain(after).collect())
            }
            (_, 2..=3) => return self.observe(self.pass_on(part, dice)?, dice),
            (_, 4) => return self.observe(dice.pick(&self.siblings(part))?.clone(), dice),
            (_, 5) => self.make(kind, USUAL_HEIGHT, dice)?,
            _ => {
                let keeps_kind = |user: &&(usize, usize)| self.table.ways[user.0].kind == kind;
                let changers: Vec<&(usize, usize)> = self.users[kind].iter().filter(keeps_kind).collect();
                let &&(way, index) = dice.pick(&changers)?;
                self.call(way, Some((index, part)), USUAL_HEIGHT, dice)?
            }
        };
        Some(term.with(part, &new))
    }
}
