//! The check that a report or a plan has its required sections, each with content.

mod citations;
mod outline;
mod triage;

use std::path::Path;

use super::Outcome;
use crate::config::Check;
use crate::findings::Finding;
use outline::Outline;

pub fn evaluate(check: &Check, report: &str, root: &Path) -> Outcome {
    let names = check.sections.as_deref().unwrap_or_default();
    let outline = Outline::read(report, names);
    let mut findings = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let mut sections = outline.sections.iter().filter(|section| section.name == index).peekable();
        let message = if sections.peek().is_none() {
            format!("the section \"{name}\" is missing; add it, as a heading or a `{name}:` line, with content")
        } else if !sections.any(|section| section.has_content) {
            format!("the section \"{name}\" is empty; fill it in")
        } else {
            continue;
        };
        findings.push(Finding { id: format!("section:{name}"), message, ..Finding::default() });
    }
    if check.cite {
        findings.extend(citations::faults(&outline.lines, root));
    }
    if check.triage {
        findings.extend(triage::unmarked(&outline, names));
    }
    for finding in &mut findings {
        finding.path.clone_from(&check.file);
    }
    Outcome::from_findings(findings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(check: Check, names: &[&str], report: &str) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("app/[id]")).unwrap();
        for path in ["cart.py", "Makefile", "my notes.md", "app/[id]/page.tsx"] {
            std::fs::write(root.path().join(path), "a\nb\nc").unwrap();
        }
        let check = Check { sections: Some(names.iter().map(|name| name.to_string()).collect()), ..check };
        evaluate(&check, report, root.path()).reading.findings.into_iter().map(|finding| finding.id).collect()
    }

    fn lacking(report: &str) -> Vec<String> {
        ids(Check::default(), &["Risks", "Suggested fix"], report)
    }

    #[test]
    fn a_section_may_be_written_in_many_ways() {
        for report in [
            "## Risks\nData loss\n## Suggested fix\n```py\nx = 1\n```",
            "RISKS: none\r\nsuggested FIX:\r\n\r\nretry",
            "**Risks**\nlow\n\n**Suggested fix:** retry",
            "- **Risks**: low\n- __Suggested fixes__ — retry",
            "1. Risks: low\n2) Suggested-fix - retry",
            "- Risks\n  - low\n- Suggested fix\n  retry",
            "Risks\n=====\nlow\n\nSuggested fix\n---\nretry",
            "### ⚠️ 1. Key risks (2)\nlow\n### **Suggested fix** ###\nretry",
            "## Risks\n- **Suggested fix**: retry",
            "## Risks and suggested fix\nlow; retry",
            "    Risks: low\n    Suggested fix: retry",
            "| Risk | Suggested fix |\n|---|---|\n| loss | retry |",
            "| | |\n|---|---|\n| **Risks** | low |\n| Suggested fix | retry |",
            "**Risks:** low. **Suggested fix:** retry",
        ] {
            assert_eq!(lacking(report), [""; 0], "{report}");
        }
    }

    #[test]
    fn a_mention_or_an_empty_section_is_not_enough() {
        for risks in [
            "There are no risks: all is well.",
            "Risks are low.",
            "## Risks\n",
            "## Risks\n\n---\n## Notes\nmuch",
            "## Risks\n### Main\n- TBD\n<!-- fill in -->",
            "**Risks:**",
            "Risks: ...",
            "```\n## Risks\nlow\n```",
            "# Lower the risks of checkout\nplan",
            "| Risks | Notes |\n|---|---|\n| | much |",
        ] {
            assert_eq!(lacking(&format!("## Suggested fix\nretry\n\n{risks}")), ["section:Risks"], "{risks}");
        }
        assert_eq!(lacking("Risks:\nSuggested fix: retry"), ["section:Risks"]);
        assert_eq!(lacking("- Risks:\n- Suggested fix: retry"), ["section:Risks"]);
    }

    #[test]
    fn citations_must_exist() {
        let faults = |evidence: &str| {
            ids(Check { cite: true, ..Check::default() }, &["Evidence"], &format!("Evidence: {evidence}"))
        };
        for good in [
            "see (cart.py:3).",
            "**./cart.py:1-3**, at 10:30 on http://localhost:3000/a.js:9 and example.com:443",
            "`my notes.md:2`",
            "Makefile:1:4",
            "[here](cart.py#L2)",
            "app/[id]/page.tsx:2",
            "cart.py:1\n```\n/usr/lib/x.py:9\n```",
        ] {
            assert_eq!(faults(good), [""; 0], "{good}");
        }
        assert_eq!(faults("in cart.py"), ["cite"]);
        assert_eq!(faults("cart.py:1, cart.py:4, cart.py:0"), ["cite:cart.py:4", "cite:cart.py:0"]);
        assert_eq!(faults("gone.py:1 ../cart.py:1"), ["cite:gone.py:1", "cite:../cart.py:1"]);
    }

    #[test]
    fn each_finding_must_be_marked() {
        let unmarked =
            |report| ids(Check { triage: true, ..Check::default() }, &["Findings", "Severity"], report).len();
        for (report, expected) in [
            ("## Findings\n- a (Must fix)\n- b\n  - nice-to-have\n## Severity\nhigh", 0),
            ("## Findings\n- a (must-fix)\n- b\n## Severity\nhigh", 1),
            ("## Findings\n- a (must-fix)\n- b\n## Severity\nmust-fix", 1),
            ("## Findings\n- a\n- b\n## Severity\n- a: must-fix\n- b: nice to have", 0),
            ("## Findings\n### a\n- Severity: MUST_FIX\n- more\n### b\n- Severity: low", 1),
            ("## Findings\n### Must-fix\n- a\n- b\n### Nice to have\n- c\n## Severity\nlow", 0),
            ("**Findings**\n\n**1. a**\n- Severity: must-fix\n- why\n\n**2. b**\n- Severity: low", 1),
            ("## Findings\n| Finding | Severity |\n|-|-|\n| a | low |\n| b | must-fix |", 1),
            ("## Findings\n- a. **Severity:** must-fix\n- b. **Severity:** low", 1),
            ("Findings: a leak\nSeverity: must-fix", 0),
            ("Finding: a leak\nSeverity: must-fix\n\nFinding: a race\nSeverity: high", 1),
            ("Findings: No issues found.\nSeverity: n/a", 0),
            ("Findings: No check of the password\nSeverity: high", 1),
            ("## Findings\n| What | Severity |\n|-|-|\n| a | must-fix |\n| b | low |", 1),
        ] {
            assert_eq!(unmarked(report), expected, "{report}");
        }
    }

    #[test]
    fn no_report_panics() {
        let pieces = [
            "#",
            "**",
            "_",
            "|",
            "-",
            "---",
            "```",
            "`",
            "\n",
            "\n",
            "\r",
            " ",
            ":",
            "é",
            "：",
            "Findings",
            "Severity",
            "1.",
            "(",
            "cart.py",
            ":99999999999999999999",
            "must-fix",
            "<!--",
            "-->",
            "—",
            "\n|-|-|\n",
        ];
        let names = vec!["Findings".to_owned(), "Severity".to_owned(), "?".to_owned()];
        let check = Check { sections: Some(names), cite: true, triage: true, ..Check::default() };
        let (root, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(5));
        for _ in 0..2000 {
            let report: String = (0..random.usize(..40)).map(|_| random.choice(pieces).unwrap()).collect();
            assert!(!evaluate(&check, &report, root.path()).reading.findings.is_empty(), "{report:?}");
        }
    }
}
