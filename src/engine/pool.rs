//! The one work queue: a thread for each worker, which takes the next item when it is free.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use crate::base::model::WorkerIndex;

pub struct Pool(rayon::ThreadPool);

impl Pool {
    pub fn new(workers: usize) -> Result<Pool> {
        Ok(Pool(rayon::ThreadPoolBuilder::new().num_threads(workers.max(1)).build()?))
    }

    pub fn size(&self) -> usize {
        self.0.current_num_threads()
    }

    /// Starts the items in their order, and returns the results in that order. The first error ends the work.
    pub fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(WorkerIndex, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let next = AtomicUsize::new(0);
        let take_items = |worker: WorkerIndex| -> Result<Vec<(usize, R)>> {
            let mut results = Vec::new();
            // A worker's copy of the tree is made when it first works, so few items keep to the first workers.
            while worker.0 < items.len()
                && let at = next.fetch_add(1, Ordering::Relaxed)
                && let Some(item) = items.get(at)
            {
                let result = work(worker, item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?;
                results.push((at, result));
            }
            Ok(results)
        };
        let mut results: Vec<(usize, R)> = self.on_each(take_items)?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Has every worker do `work` at once.
    pub fn on_each<R: Send>(&self, work: impl Fn(WorkerIndex) -> Result<R> + Sync) -> Result<Vec<R>> {
        self.0.broadcast(|thread| work(WorkerIndex(thread.index()))).into_iter().collect()
    }
}
