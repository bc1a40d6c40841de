//! What a few lines of Python, JavaScript, Perl, Ruby or PHP do with the paths that they spell out.
//! It reads tokens, not syntax: a literal counts only as the argument or the subject of a call that we know.

use std::collections::HashMap;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
    Append,
    Delete,
    /// The text is a line of shell.
    Run,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Mark(char),
}

use Token::{Mark, Name, Text};

/// What a function does with its first argument, and with its second.
fn by_function(name: &str) -> Option<(Use, Option<Use>)> {
    Some(match name.trim_end_matches("Sync") {
        "readFile" | "createReadStream" | "readTextFile" | "readlines" | "file_get_contents" | "dotenv_values" => {
            (Use::Read, None)
        }
        "appendFile" => (Use::Append, None),
        "writeFile" | "createWriteStream" | "writeTextFile" | "file_put_contents" | "truncate" | "File.write" => {
            (Use::Write, None)
        }
        "File.read" | "IO.read" => (Use::Read, None),
        "os.remove" | "unlink" | "rmtree" | "rm" | "rm_rf" | "File.delete" => (Use::Delete, None),
        "shutil.copy" | "copy2" | "copyfile" | "copyFile" | "cp" => (Use::Read, Some(Use::Write)),
        "os.rename" | "os.replace" | "shutil.move" | "fs.rename" => (Use::Delete, Some(Use::Write)),
        "system" | "popen" | "subprocess.run" | "subprocess.call" | "check_output" | "check_call" | "Popen"
        | "exec" | "shell_exec" => (Use::Run, None),
        _ => return None,
    })
}

/// What a method of a path does with it.
fn by_method(name: &str) -> Option<Use> {
    match name {
        "read_text" | "read_bytes" => Some(Use::Read),
        "write_text" | "write_bytes" => Some(Use::Write),
        "touch" => Some(Use::Append),
        "unlink" => Some(Use::Delete),
        _ => None,
    }
}

pub fn uses(code: &str) -> Vec<(Use, String)> {
    let tokens = tokens(code);
    let mut variables: HashMap<&str, &str> = HashMap::new();
    let mut found = Vec::new();
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at(at);
        if let [Name(name), Mark('='), value @ ..] = rest {
            match path_at(value, &variables) {
                Some((path, _)) => variables.insert(name, path),
                None => variables.remove(name),
            };
        }
        let mut add = |how, text: &str| found.push((how, text.to_owned()));
        if let Some((path, [Mark('.'), Name(method), Mark('('), arguments @ ..])) = path_at(rest, &variables)
            && let Some(how) = by_method(method).or((*method == "open").then(|| by_mode(arguments)))
        {
            add(how, path);
        }
        let [Name(name), Mark('('), arguments @ ..] = rest else { continue };
        let qualified = || match before {
            [.., Name(owner), Mark('.')] => by_function(&format!("{owner}.{name}")),
            _ => None,
        };
        match (*name, path_at(arguments, &variables), by_function(name).or_else(qualified)) {
            ("open" | "openSync" | "fopen", Some((path, after)), _) => add(by_mode(after), path),
            ("open", None, _) => perl_open(arguments).into_iter().for_each(|(how, path)| add(how, path)),
            (_, Some((path, after)), Some((first, second))) => {
                add(first, path);
                if let (Some(how), [Mark(','), next @ ..]) = (second, after) {
                    path_at(next, &variables).into_iter().for_each(|(path, _)| add(how, path));
                }
            }
            (_, None, Some((Use::Run, _))) => listed_command(arguments).iter().for_each(|line| add(Use::Run, line)),
            _ => {}
        }
    }
    found
}

/// The path that `tokens` start with, and what follows it.
fn path_at<'a, 't>(tokens: &'t [Token<'a>], variables: &HashMap<&str, &'a str>) -> Option<(&'a str, &'t [Token<'a>])> {
    let value = |token: &Token<'a>| match token {
        Text(text) => Some(*text),
        Name(name) => variables.get(name).copied(),
        Mark(_) => None,
    };
    let (token, rest) = match tokens {
        [Name("pathlib"), Mark('.'), Name("Path"), Mark('('), token, Mark(')'), rest @ ..]
        | [Name("Path"), Mark('('), token, Mark(')'), rest @ ..]
        | [Name("r" | "f"), token @ Text(_), rest @ ..]
        | [token, rest @ ..] => (token, rest),
        [] => return None,
    };
    // With something joined on, it is only the start of a path.
    value(token).filter(|_| !matches!(rest, [Mark('+' | '/'), ..])).map(|path| (path, rest))
}

fn by_mode(arguments: &[Token]) -> Use {
    let by_token = |token: &Token| match token {
        Text(mode) if mode.len() <= 3 && mode.contains(['a', 'x']) => Some(Use::Append),
        Text(mode) if mode.len() <= 3 && mode.contains(['w', '+']) => Some(Use::Write),
        _ => None,
    };
    arguments.iter().take(8).take_while(|token| **token != Mark(')')).find_map(by_token).unwrap_or(Use::Read)
}

/// `open(F, "<", "path")` or `open(F, ">path")`.
fn perl_open<'a>(arguments: &[Token<'a>]) -> Option<(Use, &'a str)> {
    let comma = arguments.iter().take(4).position(|token| *token == Mark(','))?;
    let (mode, path) = match arguments[comma + 1..] {
        [Text(mode), Mark(','), Text(path), ..] => (mode, path),
        [Text(both), ..] => (both, both.trim_start_matches(['<', '>', ' '])),
        _ => return None,
    };
    let modes = [(">>", Use::Append), (">", Use::Write), ("<", Use::Read)];
    modes.into_iter().find(|(mark, _)| mode.starts_with(mark)).map(|(_, how)| (how, path))
}

/// `["git", "push"]` as a line of shell.
fn listed_command(arguments: &[Token]) -> Option<String> {
    let [Mark('['), items @ ..] = arguments else { return None };
    let words = items.iter().filter(|token| **token != Mark(',')).map_while(|token| match token {
        Text(word) => Some(*word),
        _ => None,
    });
    shlex::try_join(words).ok()
}

fn tokens(code: &str) -> Vec<Token<'_>> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let mut tokens = Vec::new();
    let mut rest = code.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = if first == '#' || rest.starts_with("// ") {
            rest.find('\n').unwrap_or(rest.len())
        } else if matches!(first, '"' | '\'' | '`') {
            let quote = &rest[..if rest.starts_with("\"\"\"") || rest.starts_with("'''") { 3 } else { 1 }];
            let inner = &rest[quote.len()..];
            let is_escaped = |at: usize| inner[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
            let end = inner.match_indices(quote).map(|(at, _)| at).find(|at| !is_escaped(*at)).unwrap_or(inner.len());
            tokens.push(Text(&inner[..end]));
            (end + 2 * quote.len()).min(rest.len())
        } else if is_name(first) {
            let end = rest.find(|c| !is_name(c)).unwrap_or(rest.len());
            tokens.push(Name(&rest[..end]));
            end
        } else {
            tokens.push(Mark(first));
            first.len_utf8()
        };
        rest = rest[length..].trim_start();
    }
    tokens
}
