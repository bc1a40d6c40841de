//! A passage's sentences, read in the light of its titles and its neighbours.

use super::files::File;
use super::mentions::Mentions;
use super::words::{self, Sentence};
use super::{Demand, doubts, generators, musts, nevers, prohibitions};
use crate::setup::detect::Survey;

/// Under "Do's and don'ts", an item may be either.
const BOTH_SIDES: &str = "do's|dos|do and|always and";

/// A sentence that states a rule.
pub struct Statement {
    pub text: String,
    /// What a hook could enforce of it.
    pub demands: Vec<Demand>,
    /// A reason not to.
    pub doubt: Option<&'static str>,
}

/// The rules in the passage `at` of `file`.
pub fn statements(survey: &Survey, mentions: &Mentions, file: &File, at: usize) -> Vec<Statement> {
    let passage = &file.document.passages[at];
    let context = Context {
        survey,
        scope: &file.document.scope,
        sentences: words::sentences(&passage.text),
        titles: passage.titles.iter().flat_map(|title| words::sentences(title)).collect(),
        lead: words::sentences(&passage.lead).pop(),
        sequel: (file.document.passages.get(at + 1).iter().map(|next| &next.text).chain([&passage.lead]))
            .flat_map(|text| on_regenerating(text))
            .collect(),
    };
    let statement = |(index, sentence): (usize, &Sentence)| match context.read(index) {
        Some((text, mut demands)) => {
            for demand in &mut demands {
                let Demand::NoEdit { path, generators, is_generated } = demand else { continue };
                if *is_generated && generators.is_empty() {
                    *generators = generators::find(survey, mentions, (&file.path, at), path);
                }
                generators.extend(generators::aliases(survey, generators));
            }
            let doubt = doubts::of(file, at, &context.titles, context.sentences.split_at(index), &demands);
            Some(Statement { text, demands, doubt })
        }
        None => sentence.sounds_like_a_rule().then(|| Statement {
            text: sentence.text.clone(),
            demands: Vec::new(),
            doubt: None,
        }),
    };
    context.sentences.iter().enumerate().filter_map(statement).collect()
}

/// What `text` says on regenerating the files of a passage beside it.
fn on_regenerating(text: &str) -> Vec<Sentence> {
    let mut sentences = words::sentences(text);
    let names_others = sentences.iter().flat_map(|sentence| &sentence.tokens).any(|token| token.path().is_some());
    sentences.retain(|sentence| {
        !names_others && sentence.has("regenerate|re-generate|regenerated") && !sentence.has("unless|except")
    });
    sentences
}

struct Context<'a> {
    survey: &'a Survey<'a>,
    scope: &'a [String],
    sentences: Vec<Sentence>,
    titles: Vec<Sentence>,
    lead: Option<Sentence>,
    sequel: Vec<Sentence>,
}

impl Context<'_> {
    /// The words to quote for the sentence at `index`, and its demands, if it makes any.
    fn read(&self, index: usize) -> Option<(String, Vec<Demand>)> {
        let sentence = &self.sentences[index];
        let is_conditional = self.lead.as_ref().is_some_and(|lead| lead.sets_condition() && !musts::is_gate(lead));
        let (text, duties) = self.duties(index);
        let mut demands = self.forbidden(sentence, index);
        demands.extend(duties);
        if !demands.is_empty() && !is_conditional {
            return Some((text, demands));
        }
        // An item may only complete a rule that starts in its title.
        let lead = self.lead.as_ref().filter(|lead| index == 0 && !lead.has(BOTH_SIDES))?;
        let wholes = lead.continued_by(sentence).into_iter().chain(prohibitions::listed_under(&self.titles, sentence));
        wholes.map(|whole| (whole.text.clone(), self.forbidden(&whole, index))).find(|(_, demands)| !demands.is_empty())
    }

    /// An item of a checklist is quoted with the title that makes it a rule.
    fn duties(&self, index: usize) -> (String, Vec<Demand>) {
        let sentence = &self.sentences[index];
        let duties = musts::read(sentence, &self.sentences[..index], &self.titles, self.scope);
        let needs_title = !duties.is_empty() && !musts::is_gate(sentence);
        match self.titles.iter().rfind(|title| needs_title && musts::is_gate(title)) {
            Some(gate) => (format!("{}: {}", gate.text.trim_end_matches([':', '.']), sentence.text), duties),
            None => (sentence.text.clone(), duties),
        }
    }

    fn forbidden(&self, sentence: &Sentence, index: usize) -> Vec<Demand> {
        let after = [&self.sentences[index + 1..], &self.sequel].concat();
        let mut demands = nevers::read(self.survey, sentence, &self.sentences[..index], &after);
        // A ban cannot be limited to the work on some files.
        demands.retain(|demand| self.scope.is_empty() || !matches!(demand, Demand::NoRun(_)));
        // In a tree drawn as a list, an item lies in the folder above it.
        let folder = self.lead.as_ref().and_then(|lead| lead.tokens[0].path()).filter(|path| path.ends_with('/'));
        for demand in &mut demands {
            if let (Demand::NoEdit { path, .. }, Some(folder)) = (demand, folder)
                && !path.starts_with(folder)
            {
                path.insert_str(0, folder);
            }
        }
        demands
    }
}
