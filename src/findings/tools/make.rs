//! Make. Each `***` line ends a step that failed, whichever tool ran in it.

use indexmap::IndexSet;

use crate::findings::Place;
use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::scan::{location, make_message};
use crate::findings::steady::without_line_numbers;

pub fn is_failed_step(text: &str) -> bool {
    make_message(text)
        .is_some_and(|message| message.starts_with("*** [") || message.ends_with("not remade because of errors."))
}

pub fn fail_step(line: &Line, ledger: &mut Ledger) {
    let Some(step) = make_message(line.raw).and_then(|message| message.strip_prefix("*** ")) else {
        // Only `make -k` says this, having run all that it could.
        ledger.steps_left = false;
        return;
    };
    let is_outermost = !line.raw.contains("]: ***");
    ledger.steps_left |= !is_outermost || was_last(step, &ledger.place) != Some(true);
    // An outer make only repeats that the inner one failed.
    if ledger.step_has_output() || ledger.errors_read() == 0 {
        ledger.saw(line.raw, ledger.step_has_complaints());
        ledger.fail_step(&format!("make: {}", without_line_numbers(step)));
    }
}

/// Whether the Makefile shows that nothing could have come after `[Makefile:7: test] Error 1`.
fn was_last(step: &str, place: &Place) -> Option<bool> {
    let at = location(step.strip_prefix('[')?)?;
    let (target, _) = at.rest.strip_prefix(": ")?.split_once(']')?;
    let text = crate::text::read(&place.root.as_ref()?.join(place.resolve(at.path))).ok()?;
    let lines: Vec<&str> = text.lines().collect();
    let has_recipe_after = |line: usize| {
        let mut rest = lines.iter().skip(line).skip_while(|line| line.ends_with('\\')).skip(1);
        let next = rest.find(|line| !line.trim().is_empty() && !line.starts_with('#'));
        next.is_some_and(|line| line.starts_with(['\t', ' ']) || line.starts_with("if") || line.starts_with("endif"))
    };
    let rules: Vec<(usize, &str, &str)> = (lines.iter().enumerate())
        .filter(|(_, line)| !line.starts_with(['\t', '.', '#']) && !line.contains('='))
        .filter_map(|(number, line)| {
            line.split('#').next()?.split_once(':').map(|(rule, needs)| (number, rule.trim(), needs))
        })
        .collect();
    let asked_for = goals_and_their_needs(&place.command, &rules);
    // Follows the rules that need the target, outwards. Variables could name it too.
    let (mut targets, mut done) = (vec![target], 0);
    while let Some(target) = targets.get(done).copied() {
        for &(number, rule, needs) in
            rules.iter().filter(|(_, rule, _)| asked_for.is_empty() || asked_for.contains(rule))
        {
            let is_needed = needs.split_whitespace().any(|need| need == target);
            let is_unclear = needs.contains(['$', '\\', '%']) && (asked_for.is_empty() || rule != target);
            if is_unclear
                || (is_needed && (needs.split_whitespace().last() != Some(target) || has_recipe_after(number)))
            {
                return Some(false);
            }
            if is_needed && !targets.contains(&rule) {
                targets.push(rule);
            }
        }
        done += 1;
    }
    let goals = goals(&place.command, &rules);
    if goals.len() > 1 && goals[..goals.len() - 1].iter().any(|goal| targets.contains(goal)) {
        return Some(false);
    }
    // An included file may have more rules, which matter unless the target itself was asked for.
    let may_be_needed_elsewhere = text.contains("include ") && goals.last() != Some(&target);
    Some(!has_recipe_after((at.line as usize).checked_sub(1)?) && !may_be_needed_elsewhere)
}

/// The targets that a plain call of make names, in order.
fn goals<'a>(command: &'a str, rules: &[(usize, &str, &str)]) -> Vec<&'a str> {
    let words = command.strip_prefix("make ").unwrap_or_default().split_whitespace();
    words.filter(|word| rules.iter().any(|(_, rule, _)| rule == word)).collect()
}

/// The only rules that can have run. Empty if the command does not say.
fn goals_and_their_needs<'a>(command: &'a str, rules: &[(usize, &str, &'a str)]) -> IndexSet<&'a str> {
    let (mut reached, mut done) = (IndexSet::from_iter(goals(command, rules)), 0);
    while let Some(target) = reached.get_index(done).copied() {
        let own = rules.iter().filter(|(_, rule, _)| *rule == target);
        reached.extend(own.flat_map(|(_, _, needs)| needs.split_whitespace()));
        done += 1;
    }
    reached
}
