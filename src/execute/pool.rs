//! The workers: one thread, tree and supervisor each.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::worker::{Site, Worker};

pub struct Pool<'a> {
    threads: rayon::ThreadPool,
    /// Set up when first needed.
    workers: Vec<Mutex<Option<Worker<'a>>>>,
    site: &'a Site<'a>,
}

impl<'a> Pool<'a> {
    pub fn new(site: &'a Site<'a>) -> Result<Pool<'a>> {
        let count = site.options.workers.max(1);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(count).build()?;
        Ok(Pool { threads, workers: (0..count).map(|_| Mutex::new(None)).collect(), site })
    }

    /// Starts the items in their order, and returns the results in that order. The first error ends the work.
    pub(super) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&mut Worker, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let next = AtomicUsize::new(0);
        let take_items = |index: usize| -> Result<Vec<(usize, R)>> {
            let mut results: Vec<(usize, R)> = Vec::new();
            let mut slot = self.workers[index].lock().unwrap_or_else(PoisonError::into_inner);
            if slot.is_none() && index < items.len() {
                *slot = Some(Worker::new(self.site, index)?);
            }
            while let Some(worker) = slot.as_mut()
                && let at = next.fetch_add(1, Ordering::Relaxed)
                && at < items.len()
            {
                results.push((at, work(worker, &items[at])?));
            }
            Ok(results)
        };
        let shares = self
            .threads
            .broadcast(|thread| take_items(thread.index()).inspect_err(|_| next.store(items.len(), Ordering::Relaxed)));
        let mut results: Vec<(usize, R)> =
            shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

impl Drop for Pool<'_> {
    /// Closing a watch takes the kernel a while, so all workers leave at once.
    fn drop(&mut self) {
        self.threads.broadcast(|thread| drop(self.workers[thread.index()].lock().map(|mut slot| slot.take())));
    }
}
