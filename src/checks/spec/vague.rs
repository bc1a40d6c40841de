//! Spots requirements that no one could prove: a word of taste or degree, and no measure.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::read::NUMBERED;

pattern!(
    OF_DEGREE,
    r"(?ix)\b(
        fast(er)? | quick(ly)? | snappy | performant | efficient(ly)? | scalable | scales?\ well | responsive | lightweight
      | user[-\ ]friendly | intuitive(ly)? | easy | easily | pleasant | delightful | seamless(ly)? | smooth(ly)?
      | nice(ly|r)? | beautiful | elegant | modern | polished | professional | good | great | better | feels?
      | robust | reliable | maintainable | readable | flexible | high[-\ ]quality | production[-\ ]ready
      | clean\ code | code\ (is|should\ be|must\ be)\ clean | (is|be)\ (secure|simple) | best\ practices?
      | well[-\ ](written|designed|structured|tested|documented) | (it|errors|input)\ well | works?\ (well|correctly|properly|as\ expected)
      | appropriate(ly)? | reasonabl[ey] | adequate(ly)? | sufficient(ly)? | gracefully | properly
      | as\ needed | (if|where)\ possible | and\ so\ on | etc | tbd
    )\b"
);
pattern!(
    PLAIN_USE,
    r"(?i)\b(fail(s|ing)?[- ]fast|fast[- ](forward|path)|(machine|human|world)[- ]readable|quick ?start)\b"
);

/// The word that makes `requirement` a matter of opinion, if nothing in it gives a measure.
pub(super) fn word(requirement: &str) -> Option<String> {
    let requirement = NUMBERED.replace(requirement, "");
    if requirement.contains(|c: char| c.is_ascii_digit() || matches!(c, '`' | '"')) {
        return None;
    }
    OF_DEGREE.find(&PLAIN_USE.replace_all(&requirement, "")).map(|word| word.as_str().to_owned())
}
