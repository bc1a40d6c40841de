//! Spells a script so that the grammar reads it as bash does, and in linear time.
//!
//! tree-sitter-bash is made for editors. It loses what follows a here-document on its line, runs the line after
//! a pipeline of three into it, and takes quadratic memory on a long one. So one pass, which knows only quoting,
//! turns a pipe into a marked `&&`, a here-document into a marked string, and backticks into `$(…)`.

use super::MAX_DEPTH;

/// Stands for `|`. The grammar skips the vertical tab as a space.
pub const PIPE: &str = "&&\u{b}";
/// Starts the target of a `<` that is the input's text, not a file's name.
pub const INLINE_INPUT: char = '\u{4}';

#[derive(Clone, Copy, PartialEq)]
enum Context {
    /// Commands, at the top or in parentheses.
    Code,
    Backticks,
    /// Between `case … in` or `;;` and the next `)`.
    CasePattern,
    /// Inside `[[ ]]`, `(( ))` or `${ }`, where `|` and `<<` mean other things; with what ends it.
    Expression(&'static str),
    Quoted,
    HereDocument,
}

/// A here-document whose text starts on the next line.
struct Pending {
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
    /// The piece of the result that it goes after.
    piece: usize,
}

struct Speller<'a> {
    rest: &'a str,
    pieces: Vec<String>,
    current: String,
    contexts: Vec<Context>,
    pending: Vec<Pending>,
    /// Of the here-documents around this text. A `)` that closes nothing counts too: each one slows the parser.
    depth: usize,
}

/// `None` if it is nested too deeply.
pub fn respell(script: &str) -> Option<String> {
    respell_in(Context::Code, script, 0)
}

fn respell_in(context: Context, text: &str, depth: usize) -> Option<String> {
    let (pieces, current, pending) = Default::default();
    let mut speller = Speller { rest: text, pieces, current, contexts: vec![context], pending, depth };
    while let Some(next) = speller.rest.chars().next() {
        if speller.depth + speller.contexts.len() > MAX_DEPTH {
            return None;
        }
        speller.step(next)?;
    }
    Some(speller.pieces.concat() + &speller.current)
}

impl Speller<'_> {
    fn step(&mut self, next: char) -> Option<()> {
        use Context::*;
        let context = self.contexts[self.contexts.len() - 1];
        let is_text = matches!(context, Quoted | HereDocument);
        match next {
            '\\' if self.swap("\\\n", "") => {}
            '\\' if context == HereDocument && self.swap("\\\"", "\\\\\\\"") => {}
            '\\' if !is_text && self.rest[1..].starts_with(char::is_alphanumeric) => self.rest = &self.rest[1..],
            '\\' => self.keep(1 + self.rest[1..].chars().next().map_or(0, char::len_utf8)),
            '`' if context == Backticks => self.close("`", ")"),
            '`' => self.open("`", "$( ", Backticks),
            '$' if self.rest.starts_with("$((") => self.open("$((", "$((", Expression("))")),
            '$' if self.rest.starts_with("$(") => self.open("$(", "$(", Code),
            '$' if self.rest.starts_with("${") => self.open("${", "${", Expression("}")),
            '"' if context == HereDocument => drop(self.swap("\"", "\\\"")),
            '"' if context == Quoted => self.close("\"", "\""),
            _ if is_text => self.keep(next.len_utf8()),
            '"' => self.open("\"", "\"", Quoted),
            '\'' => self.keep(quoted_length(self.rest, self.current.ends_with('$'))),
            _ => match context {
                Expression(end) if self.rest.starts_with(end) => self.close(end, end),
                Expression(end) if next == '(' && end != "}" => self.open("(", "(", Expression(")")),
                Expression(_) => self.keep(next.len_utf8()),
                _ => return self.code(next, context),
            },
        }
        Some(())
    }

    fn code(&mut self, next: char, context: Context) -> Option<()> {
        use Context::*;
        let starts_word = self.current.chars().next_back().is_none_or(|last| is_break(last) || last == '\u{b}');
        match next {
            '\n' => return self.end_line(),
            '#' if starts_word => self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..],
            'e' if context == CasePattern && starts_word && self.is_at("esac") => self.close("esac", "esac"),
            ')' if context != Backticks => self.close(")", ")"),
            _ if context == CasePattern => self.keep(next.len_utf8()),
            'c' if starts_word && self.is_at_case() => self.open("case", "case", CasePattern),
            ';' if self.rest.starts_with(";;") => self.open(";;", ";;", CasePattern),
            '[' if starts_word && self.is_at("[[") => self.open("[[", "[[", Expression("]]")),
            '(' if self.rest.starts_with("((") => self.open("((", "((", Expression("))")),
            '(' => self.open("(", "(", Code),
            '>' if self.swap(">|", ">") => {}
            '|' if self.swap("||", "||") || self.swap("|&", PIPE) || self.swap("|", PIPE) => {}
            '<' if self.swap("<>", ">>") => {}
            '<' if self.swap("<<<", &format!("<{INLINE_INPUT}")) => self.rest = self.rest.trim_start_matches(' '),
            '<' if self.swap("<<", "") => self.start_here_document(),
            // The grammar takes what follows `==` for its operand, even on the next line.
            '=' if starts_word && (self.rest.starts_with("==\n") || self.rest.starts_with("==;")) => {
                self.swap("==", "'=='");
            }
            _ => self.keep(next.len_utf8()),
        }
        Some(())
    }

    fn start_here_document(&mut self) {
        let strips_tabs = self.swap("-", "");
        let line = self.rest.trim_start_matches([' ', '\t']);
        let quoted =
            if line.starts_with(['\'', '"']) { line[1..].find(&line[..1]).map_or(0, |end| end + 2) } else { 0 };
        let (word, rest) = line.split_at(line[quoted..].find(is_break).map_or(line.len(), |end| quoted + end));
        let delimiter = word.replace(['\'', '"', '\\'], "");
        self.pending.push(Pending { is_quoted: delimiter != word, delimiter, strips_tabs, piece: self.pieces.len() });
        self.pieces.push(std::mem::replace(&mut self.current, " ".into()));
        self.rest = rest;
    }

    fn end_line(&mut self) -> Option<()> {
        self.keep(1);
        for Pending { delimiter, is_quoted, strips_tabs, piece } in std::mem::take(&mut self.pending) {
            let mut text = String::new();
            for line in self.rest.split_inclusive('\n') {
                self.rest = &self.rest[line.len()..];
                let line = if strips_tabs { line.trim_start_matches('\t') } else { line };
                if line.trim_end_matches('\n') == delimiter {
                    break;
                }
                text += line;
            }
            self.pieces[piece] += &match is_quoted || !text.contains(['$', '`', '\\']) {
                true => format!(" <{INLINE_INPUT}'{}'", text.replace('\'', r#"'"'"'"#)),
                false => format!(" <{INLINE_INPUT}\"{}\"", respell_in(Context::HereDocument, &text, self.depth + 1)?),
            };
        }
        Some(())
    }

    fn is_at(&self, word: &str) -> bool {
        self.rest.strip_prefix(word).is_some_and(|after| after.chars().next().is_none_or(is_break))
    }

    /// `case` is a keyword only where a command starts.
    fn is_at_case(&self) -> bool {
        let before = || self.current.trim_end_matches([' ', '\t', '\u{b}']);
        self.is_at("case")
            && (before().is_empty()
                || ["\n", ";", "&", "|", "(", ")", "{", "do", "then", "else"].iter().any(|end| before().ends_with(end)))
    }

    fn keep(&mut self, bytes: usize) {
        let (kept, rest) = self.rest.split_at(bytes);
        self.current += kept;
        self.rest = rest;
    }

    /// Whether `old` came next, to be replaced.
    fn swap(&mut self, old: &str, new: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(old) else { return false };
        self.current += new;
        self.rest = rest;
        true
    }

    fn open(&mut self, old: &str, new: &str, context: Context) {
        self.swap(old, new);
        self.contexts.push(context);
    }

    fn close(&mut self, old: &str, new: &str) {
        self.swap(old, new);
        match self.contexts.len() {
            1 => self.depth += 1,
            _ => drop(self.contexts.pop()),
        }
    }
}

fn is_break(c: char) -> bool {
    " \t\n;&|<>()".contains(c)
}

/// Of the single-quoted string that `text` starts with.
fn quoted_length(text: &str, has_escapes: bool) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\'' => return at + 1,
            b'\\' if has_escapes => drop(bytes.next()),
            _ => {}
        }
    }
    text.len()
}
