//! Plain offers as Python objects.

use offerwheel::Resources;
use offerwheel::json::PlainOffer;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

/// Makes the offers of one cycle, with the classes that the client decodes into.
pub(crate) struct OfferMaker<'py, 'a> {
    offer: Bound<'py, PyAny>,
    free_device: Bound<'py, PyAny>,
    /// The resources of the last offer, and their text. Neighbouring offers are often alike, and
    /// then share one string.
    latest: Option<(&'a Resources, Bound<'py, PyString>)>,
}

impl<'py, 'a> OfferMaker<'py, 'a> {
    pub(crate) fn new(py: Python<'py>) -> PyResult<Self> {
        let events = py.import("offerwheel._events")?;
        Ok(Self {
            offer: events.getattr("Offer")?,
            free_device: events.getattr("FreeDevice")?,
            latest: None,
        })
    }

    pub(crate) fn make(&mut self, offer: PlainOffer<'a>) -> PyResult<Bound<'py, PyAny>> {
        let fields = (
            offer.number(),
            offer.agent(),
            offer.framework(),
            offer.role().as_str(),
            self.text_of(offer.resources()),
            self.devices_of(offer)?,
        );
        self.offer.call1(fields)
    }

    fn text_of(&mut self, resources: &'a Resources) -> Bound<'py, PyString> {
        self.latest.take_if(|(latest, _)| *latest != resources);
        let py = self.offer.py();
        let write = || (resources, PyString::new(py, &resources.to_string()));
        self.latest.get_or_insert_with(write).1.clone()
    }

    fn devices_of(&self, offer: PlainOffer<'a>) -> PyResult<Bound<'py, PyDict>> {
        let py = self.offer.py();
        let by_name = PyDict::new(py);
        for (name, id, free) in offer.devices() {
            let device = self.free_device.call1((id, free.as_f64()))?;
            match by_name.get_item(name)? {
                Some(list) => list.cast::<PyList>()?.append(device)?,
                None => by_name.set_item(name, [device])?,
            }
        }
        Ok(by_name)
    }
}
