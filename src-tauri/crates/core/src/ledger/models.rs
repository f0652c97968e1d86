//! The models that the ledger has seen, each with its prices.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::AgentId;
use crate::prices::Tariff;
use crate::warm::{BillingTerms, Caching};

/// The suffix that is added to a model's name in the label under which its keep-warm pings are
/// reported.
const PING_SUFFIX: &str = " (keep-warm)";
/// The suffix that marks the name of a model which answered because another model declined. The
/// stored format of usage has no other place for that fact.
const FALLBACK_SUFFIX: &str = " (fallback)";

/// Identifies a model within the ledger, by its position in [`Models`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ModelId(usize);

/// The ledger's table of model names and their prices. Models are never removed, so ids stay valid.
#[derive(Debug)]
pub(super) struct Models {
    terms: BillingTerms,
    tariffs: IndexMap<String, Arc<Tariff>>,
}

impl Models {
    pub(super) fn new(terms: BillingTerms) -> Self {
        Self {
            terms,
            tariffs: IndexMap::new(),
        }
    }

    /// Looks up the prices of all models again, after the prices have changed.
    pub(super) fn set_terms(&mut self, terms: BillingTerms) {
        self.terms = terms;
        for (label, tariff) in &mut self.tariffs {
            let name = label.strip_suffix(PING_SUFFIX).unwrap_or(label);
            *tariff = self.terms.tariff(name);
        }
    }

    pub(super) fn find(&self, label: &str) -> Option<ModelId> {
        self.tariffs.get_index_of(label).map(ModelId)
    }

    /// Returns the id of a model, which is added if it is new.
    pub(super) fn intern(&mut self, name: &str) -> ModelId {
        self.intern_as(name, name)
    }

    /// Returns the id under which a model's pings are counted, apart from its other requests.
    pub(super) fn intern_for_pings(&mut self, name: &str) -> ModelId {
        self.intern_as(&format!("{name}{PING_SUFFIX}"), name)
    }

    pub(super) fn label(&self, id: ModelId) -> &str {
        let (label, _) = self
            .tariffs
            .get_index(id.0)
            .expect("models are never removed");
        label
    }

    pub(super) fn tariff(&self, id: ModelId) -> &Arc<Tariff> {
        &self.tariffs[id.0]
    }

    pub(super) fn caching(&self, agent: &AgentId) -> Caching {
        self.terms.caching(agent)
    }

    fn intern_as(&mut self, label: &str, name: &str) -> ModelId {
        self.find(label).unwrap_or_else(|| {
            let tariff = self.terms.tariff(name);
            ModelId(self.tariffs.insert_full(label.to_owned(), tariff).0)
        })
    }
}

pub(super) fn fallback_label(model: &str) -> String {
    format!("{model}{FALLBACK_SUFFIX}")
}

/// Splits a model name as stored with usage into the model's real name, and whether that model
/// answered because another model had declined.
pub(super) fn parse_label(label: &str) -> (&str, bool) {
    match label.strip_suffix(FALLBACK_SUFFIX) {
        Some(name) => (name, true),
        None => (label, false),
    }
}
