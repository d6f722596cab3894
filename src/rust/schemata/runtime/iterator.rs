// Lets a function that returns `impl Iterator` give either its own iterator or an empty one, as one type.

#[derive(Clone)]
pub struct MaybeEmpty<I>(pub Option<I>);

/// Passes on the methods that an iterator may have its own way for.
impl<I: Iterator> Iterator for MaybeEmpty<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.as_mut()?.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.as_ref().map_or((0, Some(0)), I::size_hint)
    }

    fn nth(&mut self, index: usize) -> Option<I::Item> {
        self.0.as_mut()?.nth(index)
    }

    fn count(self) -> usize {
        self.0.map_or(0, I::count)
    }

    fn last(self) -> Option<I::Item> {
        self.0?.last()
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(self, start: B, step: F) -> B {
        match self.0 {
            Some(inner) => inner.fold(start, step),
            None => start,
        }
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for MaybeEmpty<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        self.0.as_mut()?.next_back()
    }

    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        self.0.as_mut()?.nth_back(index)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for MaybeEmpty<I> {}

impl<I: core::iter::FusedIterator> core::iter::FusedIterator for MaybeEmpty<I> {}
