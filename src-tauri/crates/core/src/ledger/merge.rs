//! Reconciles two records of the same response.

use super::models::Models;
use super::responses::ResponseOrigin;
use super::spenders::Spenders;
use crate::usage::{Attribution, UsageRecord};

/// Combines two usage records of the same model response, and decides which session and model the
/// response is charged to. The result does not depend on which of the records came first.
pub(super) fn merge(
    (old, old_source): (UsageRecord, &ResponseOrigin),
    (new, new_source): (UsageRecord, &ResponseOrigin),
    spenders: &Spenders,
    models: &Models,
) -> (UsageRecord, ResponseOrigin) {
    // If two lines of one response name different models, one line is garbled. The model with the
    // higher rank wins: a priced model first, and otherwise the later name in the alphabet.
    let rank = |source: &ResponseOrigin| {
        let is_priced = models.tariff(source.model).is_priced();
        (is_priced, models.label(source.model))
    };
    if old_source.attribution == Attribution::Anonymous {
        // A session can repeat the same counters, and only their first occurrence is a request.
        return if (new.at, rank(old_source)) < (old.at, rank(new_source)) {
            (new, *new_source)
        } else {
            (old, *old_source)
        };
    }

    let merged = old.merged(&new);
    // The lowest claim pays. The session's id only breaks ties.
    let claim = |source: &ResponseOrigin| {
        let session = spenders.session(source.spender);
        (source.attribution, source.file_ends_at, session)
    };
    let payer = if claim(new_source) < claim(old_source) {
        new_source
    } else {
        old_source
    };

    if old_source.is_fallback != new_source.is_fallback {
        // The other line describes the attempt that was declined, which has a row of its own.
        let (counts, model) = if old_source.is_fallback {
            (old.counts, old_source.model)
        } else {
            (new.counts, new_source.model)
        };
        let source = ResponseOrigin {
            model,
            is_fallback: true,
            ..*payer
        };
        return (UsageRecord { counts, ..merged }, source);
    }

    let differs_only_in_model = old_source.spender == new_source.spender
        && old_source.attribution == new_source.attribution
        && old_source.model != new_source.model;
    let source = if !differs_only_in_model {
        payer
    } else if rank(new_source) > rank(old_source) {
        new_source
    } else {
        old_source
    };
    (merged, *source)
}
