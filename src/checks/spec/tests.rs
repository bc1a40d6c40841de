use super::*;

const SPEC: &str = "\
---
title: Cart
---
# Cart

A cart holds lines. <!-- - a comment must not count -->

- [Requirements](#requirements)
## Background
- We had a cart before

## Requirements

1. Totals are **rounded** to cents,
   half up
2. The export must:
   - have a header
   - end in a newline
- [x] `pytest -q` passes
- ~~Coupons stack~~
- The cart should feel fast

Prices must not be negative.

| ID | Requirement | Verify | Status |
|----|-------------|--------|--------|
| R7 | Tax is added | `test_tax` | done |

### Scenario: removal

- **Given** a cart with one line
- **When** it is removed
- **Then** the cart is empty
- **And** the total is 0

```gherkin
Scenario: twice
  Given a line
  When it is added again
  Then its quantity is 2
```

Given a coupon
When it has expired
Then it is refused

## Edge cases

* An empty cart

## Out of scope

- Shipping must be free
";

fn listed(markdown: &str) -> Vec<String> {
    let show = |criterion: Criterion| {
        let marks = [
            (criterion.edge_case, " [edge]"),
            (criterion.vague.is_some(), " [vague]"),
            (!criterion.named.runs.is_empty(), " [run]"),
        ];
        let marks: String = marks.iter().filter(|(is, _)| *is).map(|(_, mark)| *mark).collect();
        format!("{} {}{marks}", criterion.line, criterion.text)
    };
    requirements(markdown).into_iter().map(show).collect()
}

#[test]
fn requirements_are_read_in_each_form_that_people_write() {
    assert_eq!(
        listed(SPEC),
        [
            "14 Totals are rounded to cents, half up",
            "17 The export must: have a header",
            "18 The export must: end in a newline",
            "19 `pytest -q` passes [run]",
            "21 The cart should feel fast [vague]",
            "23 Prices must not be negative.",
            "27 Tax is added; Verify: `test_tax` [run]",
            "29 Scenario: removal Given a cart with one line When it is removed Then the cart is empty And the total is 0",
            "37 Scenario: twice Given a line When it is added again Then its quantity is 2",
            "43 Given a coupon When it has expired Then it is refused",
            "49 An empty cart [edge]",
        ]
    );
}

#[test]
fn a_spec_saved_on_windows_or_pasted_from_a_page_reads_the_same() {
    assert_eq!(listed(&SPEC.replace('\n', "\r")), listed(SPEC));
    assert_eq!(listed(&SPEC.replace("- ", "-\u{a0}")), listed(SPEC));
    assert_eq!(listed(&format!("\u{feff}{}", SPEC.replace('\n', "\r\n"))), listed(SPEC));
}

#[test]
fn a_line_that_introduces_a_list_sets_its_meaning() {
    let spec = "These must be refused:\n\n- `make test`\n\nEdge cases:\n- no input\n\nThese must pass:\n```sh\nmake test\n```\n";
    assert_eq!(listed(spec), ["3 `make test`", "6 no input [edge]", "10 `make test` [run]"]);
}

#[test]
fn sentences_that_start_with_when_stay_apart() {
    let spec = "- When the file is empty, print nothing\n- When it is missing, exit 2\n- Log each run\n";
    assert_eq!(listed(spec).len(), 3);
}

#[test]
fn plain_prose_counts_only_when_there_is_nothing_else() {
    assert_eq!(listed("# Greeter\n\nIt greets by name.\n"), ["3 It greets by name."]);
    assert!(Spec::parse("SPEC.md", "# Greeter\n").is_err());
}

#[test]
fn a_measure_makes_a_requirement_verifiable() {
    let spec = "- R1: Search is fast\n- Search is fast: under 200 ms\n- It fails fast\n- Lint is clean\n- The UI is intuitive\n";
    let lines: Vec<_> = unverifiable("SPEC.md", spec).iter().map(|notice| notice.line).collect();
    assert_eq!(lines, [Some(1), Some(5)]);
}

#[test]
fn any_text_gives_requirements_on_its_own_lines_and_runs_nothing_harmful() {
    let mut random = fastrand::Rng::with_seed(11);
    let pieces = [
        "\n",
        "\n\n",
        "- ",
        "  - ",
        "[ ] ",
        "# ",
        "| a ",
        "|\n|-|\n",
        "`",
        "```",
        "~~",
        "Given ",
        "When ",
        "Then ",
        "é",
        ":",
        " passes",
        " and ",
        "`pytest`",
        "`rm -rf x`",
        "> ",
        "must ",
        "Verify: ",
        "---\n",
        "<b>",
        " exits `0`",
    ];
    for _ in 0..1500 {
        let text: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for criterion in requirements(&text) {
            assert!((1..=text.lines().count() as u32).contains(&criterion.line), "{text:?}");
            assert!(!criterion.text.contains('\n'), "{text:?}");
            assert!(!criterion.named.runs.contains(&Run::Command("rm -rf x".into())), "{text:?}");
        }
    }
    assert_eq!(requirements(&format!("{}deep down here it is", "- ".repeat(20_000))).len(), 1);
}

#[test]
fn prose_binds_under_a_heading_that_says_so_and_is_pointed_out_elsewhere() {
    let spec = "# Shop\n\nA small shop.\n\n## Overview\nIt sells tea.\n\n## Login\nUsers log in by email.\n\n\
        ## Acceptance criteria\nThese were agreed in May.\n\n- Tax applies\n\nThe cart rejects negative amounts.\n\n\
        ## References\n- A deleted reference gives 404\n- RFC 9110\n\n## Non-goals\nShipping is free.\n";
    assert_eq!(listed(spec), ["14 Tax applies", "16 The cart rejects negative amounts."]);
    let [notice] = &unverifiable("SPEC.md", spec)[..] else { panic!("one notice is expected") };
    assert!(notice.line == Some(9) && notice.message.contains("nor are lines 12, 19;"), "{notice:?}");
}

#[test]
fn bullets_pasted_from_a_word_processor_are_list_items() {
    assert_eq!(listed("•\tTax applies\n• Totals are rounded\n"), ["1 Tax applies", "2 Totals are rounded"]);
}
