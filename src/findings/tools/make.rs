//! Make. Each `***` line ends a step that failed, whichever tool ran in it.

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
    // Follows the rules that need the target, outwards. Variables could name it too.
    let (mut targets, mut done) = (vec![target], 0);
    while let Some(target) = targets.get(done).copied() {
        for (number, line) in lines.iter().enumerate().filter(|(_, line)| !line.starts_with(['\t', '.', '#'])) {
            let Some((rule, needs)) = line.split('#').next()?.split_once(':').filter(|_| !line.contains('=')) else {
                continue;
            };
            let is_needed = needs.split_whitespace().any(|need| need == target);
            let is_unclear = needs.contains(['$', '\\', '%']);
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
    Some(!has_recipe_after((at.line as usize).checked_sub(1)?) && !text.contains("include "))
}
