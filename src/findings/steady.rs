//! Takes out of a line what differs between two runs of the same failure: times, durations,
//! addresses, process ids, seeds and temporary names. Other numbers stay, since they may be the failure.

const TIME_UNITS: [&str; 15] = [
    "ns",
    "µs",
    "μs",
    "us",
    "ms",
    "s",
    "sec",
    "secs",
    "second",
    "seconds",
    "milliseconds",
    "m",
    "min",
    "wallclock",
    "usr",
];
/// A number after one of these words is not the same twice.
const LABELS: [&str; 15] = [
    "pid",
    "process",
    "thread",
    "goroutine",
    "seed",
    "port",
    "localhost",
    "time",
    "elapsed",
    "duration",
    "duration_ms",
    "took",
    "memory",
    "worker",
    "pytest",
];
const TEMPORARY: [&str; 2] = ["/tmp/", "/T/"];

/// `line` with `#` for each part that varies.
pub fn steady(line: &str) -> String {
    let mut steady = String::with_capacity(line.len());
    let bytes = line.as_bytes();
    let (mut copied, mut at) = (0, 0);
    while let Some(skip) = bytes[at..].iter().position(|byte| byte.is_ascii_digit() || *byte == b'/') {
        at += skip;
        let (start, end, varies) = if bytes[at] == b'/' { temporary_name(line, at) } else { numeral(line, at) };
        if varies {
            // Columns are padded to the width of what varies.
            steady.push_str(line[copied..start.max(copied)].trim_ascii_end());
            steady.push('#');
            copied = end;
        }
        at = end;
    }
    steady + &line[copied..]
}

/// The span of the folder or file that is made afresh under a temporary folder starting at `at`.
fn temporary_name(line: &str, at: usize) -> (usize, usize, bool) {
    let rest = &line[at..];
    let Some(name) = TEMPORARY.iter().find_map(|folder| rest.strip_prefix(folder)) else {
        return (at, at + 1, false);
    };
    let length = name.find(['/', ' ', '\'', '"', ':', ')', ',']).unwrap_or(name.len());
    (at, line.len() - name.len() + length, true)
}

/// The span of the number at `at`, with its separators, and whether it varies.
fn numeral(line: &str, at: usize) -> (usize, usize, bool) {
    let bytes = line.as_bytes();
    let run =
        |from: usize, within: fn(&u8) -> bool| from + bytes[from..].iter().take_while(|byte| within(byte)).count();
    if line[at..].starts_with("0x") {
        let end = run(at + 2, u8::is_ascii_hexdigit);
        return (at, end, end - at >= 8);
    }
    let start = at - bytes[..at].iter().rev().take(8).take_while(|byte| matches!(byte, b'a'..=b'f')).count();
    if is_uuid(&bytes[start..]) {
        return (start, start + 36, true);
    }
    let first_end = run(at, u8::is_ascii_digit);
    let mut end = first_end;
    while let [b'.' | b':' | b'-' | b'/' | b',' | b'T' | b'm', b'0'..=b'9', ..] = bytes[end..] {
        end = run(end + 1, u8::is_ascii_digit);
    }
    let (before, number, after) = (&line[..at], &line[at..end], &line[end..]);
    let is_date = first_end - at == 4 && number.len() >= 10 && matches!(bytes[first_end], b'-' | b'/');
    // A colon before it makes it the line and column of a file.
    let is_clock = first_end - at <= 2 && number.len() >= 5 && bytes[first_end] == b':' && !before.ends_with(':');
    let is_epoch = matches!(first_end - at, 10 | 13 | 16 | 19) && number.starts_with(['1', '2']);
    let is_process = (before.ends_with("==") && after.starts_with("==")) || after.starts_with(") panicked");
    let varies = is_date || is_clock || is_epoch || is_process || number.starts_with("127.0.0.1:");
    (at, end, varies || has_time_unit(after) || has_label(before))
}

fn is_uuid(bytes: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| {
        if matches!(at, 8 | 13 | 18 | 23) { *byte == b'-' } else { byte.is_ascii_hexdigit() }
    };
    bytes.len() >= 36 && bytes[8] == b'-' && bytes[..36].iter().enumerate().all(fits)
}

fn has_time_unit(after: &str) -> bool {
    let after = after.strip_prefix(' ').unwrap_or(after);
    let (unit, rest) =
        after.split_at(after.bytes().take_while(|byte| byte.is_ascii_lowercase() || *byte >= 0x80).count());
    !unit.is_empty()
        && (TIME_UNITS.contains(&unit) || matches!(unit, "sys" | "cusr" | "csys") || rest.starts_with("/s"))
}

fn has_label(before: &str) -> bool {
    let before = before.as_bytes();
    let gap = before.iter().rev().take(3).take_while(|byte| matches!(byte, b' ' | b':' | b'=' | b'-' | b'(')).count();
    let before = &before[..before.len() - gap];
    let length = before.iter().rev().take(12).take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_').count();
    let word = &before[before.len() - length..];
    gap > 0 && LABELS.iter().any(|label| word.eq_ignore_ascii_case(label.as_bytes()))
}

/// The message of a lint with its mentions of other lines taken out, since edits move those.
pub fn without_line_numbers(message: &str) -> String {
    let mut kept = String::with_capacity(message.len());
    for c in message.chars() {
        let stem = kept.strip_suffix('#').unwrap_or(&kept);
        if !c.is_ascii_digit() || !(stem.ends_with("line ") || stem.ends_with(':')) {
            kept.push(c);
        } else if !kept.ends_with('#') {
            kept.push('#');
        }
    }
    steady(&kept)
}

/// A message's pattern: what is left without numbers and quoted names.
pub fn pattern(message: &str) -> String {
    let (mut kept, mut quote) = (String::with_capacity(message.len()), None);
    let mut previous = ' ';
    for c in message.chars() {
        match (quote, c) {
            (Some(closing), _) if c == closing => quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"' | '`') if !previous.is_alphabetic() => quote = Some(c),
            (None, '‘') => quote = Some('’'),
            // The digits of a rule's code, such as E501, are part of its name.
            (None, '0'..='9') if !kept.ends_with(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit()) => {}
            (None, '.' | '-') => {}
            (None, _) => kept.push(c),
        }
        previous = c;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_is_taken_out() {
        for (one, other) in [
            ("2027-01-04T20:26:49.93Z start", "2027-02-11T01:02:03.4Z start"),
            ("[20:26:49] done in  9.5 ms", "[07:00:01] done in 12.25 ms"),
            ("real 0m1.203s", "real 1m11.003s"),
            ("<Cart at 0x7f66c8212350> pid=12", "<Cart at 0x7f00aa000000> pid=9876"),
            ("/tmp/tmp.Xa81b/out.txt", "/tmp/tmp.QQzzz/out.txt"),
            ("run abcd4ef0-d869-47ac-b190-3c5456272d3c", "run 7d1d4ef0-0000-47ac-b190-3c5456272d3c"),
            ("--seed 41, 812.5 runs/s on 127.0.0.1:4011", "--seed 7, 99.1 runs/s on 127.0.0.1:39999"),
        ] {
            assert_eq!(steady(one), steady(other));
        }
    }

    #[test]
    fn what_may_be_the_failure_stays() {
        for line in ["expected 3, got 4", "coverage is 71.5%", "src/a.c:12:34: bad", "2 steps failed", "got 0x1f"] {
            assert_eq!(steady(line), line);
        }
    }

    #[test]
    fn a_lint_keeps_its_id_when_lines_move() {
        let id = |line| without_line_numbers(&format!("F811 redefinition of 'a2' from line {line}"));
        assert_eq!(id(9), id(120));
        assert!(id(9).contains("F811") && id(9).contains("a2"));
    }
}
