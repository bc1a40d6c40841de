//! The evidence as one page that needs no other file, runs no script and makes no request.

use std::collections::BTreeMap;

use base64::Engine;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::card::is_image;
use super::{Evidence, logs, phrases};
use crate::error::{Doing, Result};
use crate::tree::Repo;

const ALL_IMAGES_BYTES: u64 = 6 << 20;

pub fn render(repo: &Repo, evidence: &Evidence) -> Result<String> {
    let mut templates = Environment::new();
    templates
        .add_filter("quoted_parts", |text: &str| Value::from(Serde(phrases::quoted_parts(text).collect::<Vec<_>>())));
    let events = evidence.timeline.iter().map(|event| (event.clock(), event.heading()));
    let values = context! {
        report => Serde(evidence),
        word => evidence.standing.word(),
        cautions => Serde(evidence.cautions()),
        provenance => evidence.provenance(),
        change => evidence.change(200),
        headings => Serde(events.collect::<Vec<_>>()),
        images => Serde(images(repo, evidence)),
        style => Value::from_safe_string(include_str!("page.css").into()),
        version => env!("CARGO_PKG_VERSION"),
    };
    // The name's ending turns auto-escaping on.
    let page = templates.render_named_str("page.html", include_str!("page.html"), values).doing(|| "make the page")?;
    // A slash is harmless, and a path should be found by a search of the file.
    Ok(page.replace("&#x2f;", "/").replace(phrases::is_unprintable, ""))
}

/// The screenshots in base 64, by file name: the latest ones, until the page is large enough.
fn images<'a>(repo: &Repo, evidence: &'a Evidence) -> BTreeMap<&'a str, String> {
    let in_timeline = evidence.timeline.iter().rev().flat_map(|event| &event.checks);
    let cards = evidence.standing.checks.iter().chain(&evidence.earlier_checks).chain(in_timeline);
    let (mut images, mut room) = (BTreeMap::new(), ALL_IMAGES_BYTES);
    for attached in cards.flat_map(|card| &card.outcome.attachments).filter(|attached| is_image(&attached.file)) {
        if let Some((bytes, true)) = logs::read(repo, &attached.file, room) {
            room = room.saturating_sub(bytes.len() as u64);
            images.insert(attached.file.as_str(), base64::engine::general_purpose::STANDARD.encode(bytes));
        }
    }
    images
}
