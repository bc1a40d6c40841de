//! Titles that forbid each item of their list. One that is misread spoils them all, so it has to be understood in full.

use super::nevers::{ADVERBS, EDITS, NEGATIONS};
use super::words::{self, Sentence};

/// In a title, they forbid each item below.
const PROHIBITIONS: &str = "forbidden|prohibited|banned|never|do not|don't|don'ts|not to do|must not|not allowed";
/// In a title, they say that the paths below are not to be edited.
const FROZEN: &str =
    "never be edited|never be modified|not be edited|not be modified|off-limits|off limits|do-not-touch";
const TITLE_WORDS: &str = ":|(|)|—|!|.|,|/|the|following|these|this|are|is|strictly|absolutely|hard|critical|important|what|\
    things|to|you|claude|agents|must|should|do|ever|git|shell|destructive|commands|operations|actions|practices|rules|list";
const THE_ITEMS: &str = "the|any|of|these|following|them|below|files|directories|folders|paths|generated|auto-generated|\
    by hand|manually|directly";

/// The rule that `item` makes in a list under a title such as "Forbidden operations".
pub fn listed_under(titles: &[Sentence], item: &Sentence) -> Option<Sentence> {
    let forbids = |title: &&Sentence| {
        let mut cursor = title.at(0);
        while cursor.take(PROHIBITIONS) || cursor.take(TITLE_WORDS) {}
        cursor.rest.is_empty() && title.has(PROHIBITIONS)
    };
    // A line between the title and its list may explain it, but not offer what to do instead.
    let explains =
        |lead: &Sentence| lead.has("these|following") && !lead.has("use|instead|safe|allowed") && !lead.has_condition();
    let describes = |lead: &Sentence| {
        !lead.has("use|instead|edit|source|sources|run|safe|allowed|from")
            && !lead.has_condition()
            && lead.text.ends_with(':')
    };
    let (title, rule) = match titles {
        [.., title] if forbids(&title) => (title, "never"),
        [.., title] if freezes(title) => (title, "never edit"),
        [.., title, lead] if describes(lead) && freezes(title) => (title, "never edit"),
        [.., title, lead] if explains(lead) && forbids(&title) => (title, "never"),
        _ => return None,
    };
    let tokens = words::sentences(rule).pop()?.continued_by(item)?.tokens;
    Some(Sentence { text: format!("{} {}", title.text, item.text), tokens })
}

/// Whether `title` says that the files below it are not to be edited, as "Generated files (do not edit)" does.
fn freezes(title: &Sentence) -> bool {
    let forbids_edits = |at: usize| {
        // In "Scripts that never modify files", it is not the reader who is meant.
        let is_order = title.clause_starts().any(|start| start == at)
            || title.at(at - 1).take("you|to|agents|claude|files not to");
        let mut cursor = title.at(at);
        let is_negated = cursor.take(NEGATIONS);
        cursor.skip(ADVERBS);
        let edits = cursor.take(EDITS);
        let has_other_object = at > 0 && { cursor }.take("files|code|anything|any");
        cursor.skip(THE_ITEMS);
        is_order && is_negated && edits && !has_other_object && cursor.at_clause_end()
    };
    let points_on = !title.text.ends_with('.') || title.has("these|following|below");
    (title.has(FROZEN) || (points_on && (0..title.tokens.len()).any(forbids_edits)))
        && !title.has_condition()
        && !title.has("instead|source|sources")
        && title.tokens.iter().all(|token| token.path().is_none())
}
