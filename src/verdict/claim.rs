//! Finds, in an agent's last message, a claim that the tests pass.

const SUBJECTS: [&str; 8] = ["tests", "test", "suite", "checks", "specs", "everything", "ci", "build"];
const SUCCESS: [&str; 8] = ["pass", "passes", "passed", "passing", "green", "succeed", "succeeds", "succeeded"];
/// Words that make it a denial, a hope, a part or a plan.
const HEDGES: [&str; 26] = [
    "not", "t", "cannot", "never", "fail", "fails", "failed", "failing", "failure", "failures", "except", "but", "if",
    "until", "unless", "should", "will", "would", "make", "whether", "once", "other", "some", "most", "unable",
    "longer",
];

/// The sentence that claims it.
pub fn claims_success(message: &str) -> Option<&str> {
    message.split_inclusive(['.', '!', '?', '\n']).map(str::trim).find(|sentence| {
        let lowered = sentence.to_lowercase().replace("0 fail", "").replace("no fail", "");
        let words: Vec<&str> = lowered.split(|c: char| !c.is_alphanumeric()).collect();
        let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
        has(&SUBJECTS) && has(&SUCCESS) && !has(&HEDGES) && !sentence.ends_with('?')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_claim_counts() {
        assert_eq!(claims_success("Fixed it. All 214 tests pass now! Bye."), Some("All 214 tests pass now!"));
        assert!(claims_success("The test suite is green, with no failures").is_some());
        for honest in [
            "The tests don't pass.",
            "3 tests passed, 1 failed.",
            "I could not make the tests pass.",
            "Do the tests pass?",
            "Done.",
        ] {
            assert_eq!(claims_success(honest), None, "{honest}");
        }
    }
}
