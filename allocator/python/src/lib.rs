//! The module `offerwheel._native`: a [`json::Session`] for Python.
//!
//! Calls and replies cross as lines of JSON, so that the embedded allocator and the client share
//! all their Python. Only plain offers and declines, which come in thousands, are converted
//! directly.

mod offers;

use std::time::Duration;

use offerwheel::json::{self, Call};
use offerwheel::{Error, Time};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use offers::OfferMaker;

/// An event as a line of JSON, with the framework that it is for.
type Addressed = (Option<String>, String);

/// An allocator behind JSON calls. Times are in seconds. The Python side keeps two threads from
/// using it at once.
#[pyclass(module = "offerwheel._native")]
struct Session(json::Session);

#[pymethods]
impl Session {
    #[new]
    fn new() -> Self {
        Self(json::Session::new())
    }

    #[staticmethod]
    fn restore(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        let restored = py.detach(|| json::Session::restore(saved));
        restored.map(Self).map_err(exception)
    }

    fn save(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.save())
    }

    fn call(&mut self, py: Python<'_>, line: &str, now: f64) -> PyResult<String> {
        let now = time(now)?;
        let reply = py.detach(|| Ok(self.0.serve(&line.parse::<Call>()?, now)?.to_string()));
        reply.map_err(exception)
    }

    /// Runs a cycle, and gives its plain offers apart from all other events.
    fn allocate<'py>(
        &mut self,
        py: Python<'py>,
        now: f64,
    ) -> PyResult<(Vec<Bound<'py, PyAny>>, Vec<Addressed>)> {
        let now = time(now)?;
        let notices = py.detach(|| self.0.allocate(now)).map_err(exception)?;
        let mut maker = OfferMaker::new(py)?;
        let mut offers = Vec::with_capacity(notices.len());
        let mut others = Vec::new();
        for notice in &notices {
            match notice.plain_offer() {
                Some(offer) => offers.push(maker.make(offer)?),
                None => others.push((notice.framework().map(str::to_owned), notice.to_string())),
            }
        }
        Ok((offers, others))
    }

    fn decline(&mut self, offer: u64, refuse_seconds: Option<f64>, now: f64) -> PyResult<()> {
        let refuse = refuse_seconds.map(Duration::try_from_secs_f64).transpose();
        let refuse = refuse.map_err(|error| PyValueError::new_err(error.to_string()))?;
        self.0.decline(offer, refuse, time(now)?).map_err(exception)
    }

    /// The framework's offers and inverse offers, as events.
    fn outstanding(&self, framework: &str) -> Vec<String> {
        let found = self.0.find_framework(framework).into_iter();
        let notices = found.flat_map(|id| self.0.outstanding(id));
        notices.map(|notice| notice.to_string()).collect()
    }

    fn has_framework(&self, framework: &str) -> bool {
        self.0.find_framework(framework).is_some()
    }

    fn next_wake(&self) -> Option<f64> {
        self.0.next_wake().map(Time::as_secs_f64)
    }
}

/// How much of `name` there is in `resources`, which are in the text form.
#[pyfunction]
fn amount(resources: &str, name: &str) -> PyResult<f64> {
    let resources = json::parse_resources(resources).map_err(exception)?;
    Ok(resources.amount(name).as_f64())
}

fn time(seconds: f64) -> PyResult<Time> {
    if seconds.is_finite() && seconds >= 0.0 {
        Ok(Time::from_millis((seconds * 1000.0).round() as u64))
    } else {
        let message = format!("the clock must give seconds, 0 or more, and gave {seconds}");
        Err(PyValueError::new_err(message))
    }
}

/// The exception that the client would raise for the same error.
fn exception(error: Error) -> PyErr {
    Python::attach(|py| {
        let fields = (error.kind().code(), error.to_string());
        let errors = py.import("offerwheel._errors");
        match errors.and_then(|errors| errors.call_method1("from_code", fields)) {
            Ok(exception) => PyErr::from_value(exception),
            Err(failure) => failure,
        }
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Session, amount};
}
