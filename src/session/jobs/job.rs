//! The one interface of all jobs.

use serde::Serialize;
use tsify::Tsify;

use super::outcome::Outcome;
use crate::diagnostic::{Result, ensure};
use crate::session::stages::Revision;
use crate::session::{Error, Session};

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Progress {
    pub done: bool,
    /// From 0 to 1, where that can be known.
    pub fraction: Option<f64>,
    /// A few words on what has been done.
    pub detail: String,
    /// How often a search has found a better result.
    pub improvements: usize,
}

/// One kind of job. Each call gets the session that started it, with the same stages.
pub(super) trait Work {
    /// Does a bounded piece of work. True once there is no more.
    fn step(&mut self, session: &Session) -> Result<bool>;

    fn fraction_done(&self, session: &Session) -> Option<f64>;

    fn detail(&self) -> String {
        String::new()
    }

    fn improvements(&self) -> usize {
        0
    }

    /// Before the end, what is known so far, or an error if that is nothing.
    fn result(&self, session: &Session) -> Result<Outcome>;
}

/// To cancel it, drop it.
pub struct Job {
    work: Box<dyn Work>,
    revision: Revision,
    done: bool,
}

impl Job {
    pub(super) fn new(session: &Session, work: impl Work + 'static) -> Job {
        Job { work: Box::new(work), revision: session.revision, done: false }
    }

    /// Works for about `ms` milliseconds, and for at least one step.
    pub fn advance(&mut self, session: &Session, ms: f64) -> Result<Progress, Error> {
        self.check(session)?;
        let start = (session.clock)();
        while !self.done {
            self.done = self.work.step(session).map_err(|cause| session.locate(cause))?;
            if ms.is_finite() && (session.clock)() - start >= ms {
                break;
            }
        }
        let fraction = if self.done { Some(1.0) } else { self.work.fraction_done(session) };
        Ok(Progress {
            done: self.done,
            fraction,
            detail: self.work.detail(),
            improvements: self.work.improvements(),
        })
    }

    pub fn result(&self, session: &Session) -> Result<Outcome> {
        self.check(session)?;
        self.work.result(session)
    }

    fn check(&self, session: &Session) -> Result<()> {
        ensure!(self.revision == session.revision, "the stages have changed since the job began");
        Ok(())
    }
}

pub(super) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
