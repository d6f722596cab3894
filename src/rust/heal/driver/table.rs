// What can be called, what each call needs and gives, and how a value is looked at. Generated code fills it in.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::fmt::Debug;
use std::marker::PhantomData;

pub type Value = Box<dyn Any>;

/// An iterator with more items than this is not worth pinning.
const MOST_ITEMS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Owned,
    Shared,
    /// A shared `Vec` that is passed as a slice.
    Slice,
    Mutable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The user's code.
    Call,
    /// Reads a field, so it is no way to make a value.
    View,
    /// Makes a value of a standard type.
    Standard,
    /// The same, from any number of values for its one parameter.
    List,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub kind: usize,
    pub mode: Mode,
    /// Its type is inferred from the argument, so a literal has to spell it.
    pub generic: bool,
}

pub struct Operation {
    pub id: usize,
    /// Its source text, with `$0` for the first argument.
    pub template: &'static str,
    /// The file whose own tests alone may call it, from 1; 0 if it is public.
    pub home: usize,
    pub role: Role,
    pub parameters: Vec<Parameter>,
    pub returns: usize,
    pub run: Box<dyn Fn(&mut Arguments) -> Value>,
}

/// One way to get a value from an operation: its result, that result unwrapped, or an argument that it changed.
#[derive(Clone)]
pub struct Way {
    pub operation: usize,
    pub kind: usize,
    /// Not the result, but this `&mut` argument after the call.
    pub after: Option<usize>,
    /// What is done to the result, and its source text.
    pub steps: Vec<(Step, &'static str)>,
}

impl Way {
    pub fn has_step(&self, start: &str) -> bool {
        self.steps.iter().any(|step| step.1.starts_with(start))
    }

    /// Whether it tells only which variant of `Option` or `Result` came back.
    pub fn is_coarse(&self) -> bool {
        self.has_step(".is_")
    }
}

pub type Step = fn(Value) -> Option<Value>;

/// A type of value. Other lists name it by its index in `Table::kinds`.
pub struct Kind {
    pub name: &'static str,
    pub show: Option<fn(&dyn Any) -> String>,
}

#[derive(Default)]
pub struct Table {
    pub kinds: Vec<Kind>,
    pub operations: Vec<Operation>,
    pub ways: Vec<Way>,
    numbers: HashMap<TypeId, usize>,
}

pub struct Arguments(pub Vec<Option<Value>>);

impl Arguments {
    pub fn owned<T: Any>(&mut self, index: usize) -> T {
        *self.0[index].take().and_then(|value| value.downcast().ok()).expect("terms are well typed")
    }

    pub fn all<T: Any>(&mut self) -> Vec<T> {
        (0..self.0.len()).map(|index| self.owned(index)).collect()
    }

    pub fn shared<T: Any>(&mut self, index: usize) -> &'static T {
        self.mutable::<T>(index)
    }

    pub fn mutable<T: Any>(&mut self, index: usize) -> &'static mut T {
        let value: &mut T =
            self.0[index].as_mut().and_then(|value| value.downcast_mut()).expect("terms are well typed");
        // SAFETY: the evaluator keeps a borrowed box until all that was made from it has been dropped.
        unsafe { &mut *(value as *mut T) }
    }
}

impl Table {
    pub fn kind<T: Any>(&mut self) -> usize {
        self.kind_named(TypeId::of::<T>(), type_name::<T>())
    }

    fn kind_named(&mut self, id: TypeId, name: &'static str) -> usize {
        let next: usize = self.kinds.len();
        let kind: usize = *self.numbers.entry(id).or_insert(next);
        if kind == next {
            self.kinds.push(Kind { name, show: None });
        }
        kind
    }

    pub fn parameter<T: Any>(&mut self, mode: Mode, generic: bool) -> Parameter {
        Parameter { kind: self.kind::<T>(), mode, generic }
    }

    pub fn add<R: Any>(
        &mut self,
        (id, home, role, template): (usize, usize, Role, &'static str),
        parameters: &[Parameter],
        run: fn(&mut Arguments) -> R,
    ) -> Typed<R> {
        let (returns, parameters) = (self.kind::<R>(), parameters.to_vec());
        let run = Box::new(move |arguments: &mut Arguments| Box::new(run(arguments)) as Value);
        Typed(self.add_ways(Operation { id, template, home, role, parameters, returns, run }), PhantomData)
    }

    fn add_ways(&mut self, added: Operation) -> usize {
        let operation: usize = self.operations.len();
        for (index, parameter) in added.parameters.iter().enumerate() {
            if parameter.mode == Mode::Mutable {
                self.ways.push(Way { operation, kind: parameter.kind, after: Some(index), steps: Vec::new() });
            }
        }
        self.ways.push(Way { operation, kind: added.returns, after: None, steps: Vec::new() });
        self.operations.push(added);
        self.ways.len() - 1
    }

    fn derive<T: Any>(&mut self, from: usize, step: Step, text: &'static str) -> Typed<T> {
        let mut way = Way { kind: self.kind::<T>(), ..self.ways[from].clone() };
        way.steps.push((step, text));
        self.ways.push(way);
        Typed(self.ways.len() - 1, PhantomData)
    }

    pub fn operation(&self, way: usize) -> &Operation {
        &self.operations[self.ways[way].operation]
    }

    /// The parameter that takes argument `index`.
    pub fn parameter_at(&self, way: usize, index: usize) -> Parameter {
        let operation: &Operation = self.operation(way);
        operation.parameters[if operation.role == Role::List { 0 } else { index }]
    }
}

/// A way and its type. Method lookup takes a trait below if the type allows it, and `Otherwise` if not.
pub struct Typed<T>(usize, PhantomData<T>);

pub fn typed<T>() -> Typed<T> {
    Typed(0, PhantomData)
}

pub trait Otherwise {
    fn learn_to_show(&self, _: &mut Table) {}
    fn learn_to_collect(&self, _: &mut Table) {}
    fn learn_to_unwrap(&self, _: &mut Table) -> Typed<()> {
        typed()
    }
    fn learn_to_fail(&self, _: &mut Table) -> Typed<()> {
        typed()
    }
}

impl<T> Otherwise for &Typed<T> {}

pub trait Shows {
    fn learn_to_show(&self, table: &mut Table);
}

impl<T: Any + Debug> Shows for Typed<T> {
    fn learn_to_show(&self, table: &mut Table) {
        let kind: usize = table.kind::<T>();
        table.kinds[kind].show =
            Some(|value| value.downcast_ref::<T>().map(|it| format!("{:?}", it)).unwrap_or_default());
    }
}

pub trait Collects {
    fn learn_to_collect(&self, table: &mut Table);
}

impl<T: Any + Iterator> Collects for Typed<T>
where
    T::Item: Debug,
{
    fn learn_to_collect(&self, table: &mut Table) {
        let collect: Step = |value| {
            let items: Vec<T::Item> = value.downcast::<T>().ok()?.take(MOST_ITEMS + 1).collect();
            if items.len() > MOST_ITEMS { None } else { Some(Box::new(items)) }
        };
        Shows::learn_to_show(&table.derive::<Vec<T::Item>>(self.0, collect, ".collect::<Vec<_>>()"), table);
    }
}

pub trait Unwraps<T> {
    fn learn_to_unwrap(&self, table: &mut Table) -> Typed<T>;
}

impl<T: Any> Unwraps<T> for Typed<Option<T>> {
    fn learn_to_unwrap(&self, table: &mut Table) -> Typed<T> {
        let is_some: Step = |value| Some(Box::new(value.downcast::<Option<T>>().ok()?.is_some()));
        Shows::learn_to_show(&table.derive::<bool>(self.0, is_some, ".is_some()"), table);
        table.derive(self.0, |value| Some(Box::new((*value.downcast::<Option<T>>().ok()?)?)), ".unwrap()")
    }
}

impl<T: Any, E: Any + Debug> Unwraps<T> for Typed<Result<T, E>> {
    fn learn_to_unwrap(&self, table: &mut Table) -> Typed<T> {
        let is_ok: Step = |value| Some(Box::new(value.downcast::<Result<T, E>>().ok()?.is_ok()));
        Shows::learn_to_show(&table.derive::<bool>(self.0, is_ok, ".is_ok()"), table);
        table.derive(self.0, |value| Some(Box::new(value.downcast::<Result<T, E>>().ok()?.ok()?)), ".unwrap()")
    }
}

pub trait Fails<E> {
    fn learn_to_fail(&self, table: &mut Table) -> Typed<E>;
}

impl<T: Any + Debug, E: Any> Fails<E> for Typed<Result<T, E>> {
    fn learn_to_fail(&self, table: &mut Table) -> Typed<E> {
        table.derive(self.0, |value| Some(Box::new(value.downcast::<Result<T, E>>().ok()?.err()?)), ".unwrap_err()")
    }
}
