//! What a file is, going by its path alone.

use super::syntax::Language;
pub use crate::text::{file_name, folder};

const SOURCE_EXTENSIONS: &str = "py pyx js jsx mjs cjs ts tsx mts cts vue svelte astro rs go java kt scala groovy clj \
    c h cc cpp cxx hpp hh m mm cs fs swift rb php pl pm lua dart ex exs erl hs ml zig nim jl r sql sh bash ps1 sol";
const TEST_FOLDERS: &str = "test tests __tests__ spec e2e cypress testdata __mocks__ __snapshots__ __fixtures__ \
    testfixtures androidtest integrationtest testutil testutils";
const FOREIGN_FOLDERS: &str = "node_modules vendor third_party site-packages .venv .yarn";

/// Whether `word` is one of the space-separated `words`.
pub fn among(word: &str, words: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| *byte == b' ');
    let bytes = words.as_bytes();
    let is_at = |at: usize| {
        is_edge(bytes.get(at.wrapping_sub(1)))
            && is_edge(bytes.get(at + word.len()))
            && bytes[at..].starts_with(word.as_bytes())
    };
    word.bytes().next().is_some_and(|first| memchr::memchr_iter(first, bytes).any(is_at)) && !word.contains(' ')
}

/// The file's name up to its last dot.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_under(path: &str, folders: &str) -> bool {
    folder(path).split('/').any(|part| among(&part.to_ascii_lowercase(), folders))
}

fn is_code(path: &str) -> bool {
    among(&extension(path).to_ascii_lowercase(), SOURCE_EXTENSIONS)
}

/// A test, or a file that only tests use.
pub fn is_test_path(path: &str) -> bool {
    !path.contains("src/main/")
        && (is_under(path, TEST_FOLDERS)
            || folder(path)
                .split('/')
                .any(|part| ["_test", "_tests", "-tests", ".Tests"].iter().any(|end| part.ends_with(end)))
            || is_code(path) && has_test_name(path))
}

/// Program source in any common language, other than tests.
pub fn is_source_path(path: &str) -> bool {
    is_code(path) && !is_test_path(path)
}

pub fn has_test_name(path: &str) -> bool {
    let stem = stem(path);
    let ends_in = |ends: &[&str]| ends.iter().any(|end| stem.ends_with(end));
    match extension(path) {
        "go" => stem.ends_with("_test"),
        "java" | "kt" | "scala" | "groovy" | "cs" | "swift" | "php" => ends_in(&["Test", "Tests", "TestCase"]),
        _ => {
            stem.starts_with("test_")
                || among(stem, "test tests conftest setupTests jest.setup vitest.setup test-setup")
                || ends_in(&["_test", "_tests", "-test", ".test", ".spec", "_spec", "-spec", ".cy", ".test-d"])
        }
    }
}

/// Whether the language's usual runners look for tests in this file.
pub fn is_collected(path: &str, language: Language) -> bool {
    let stem = stem(path);
    match language {
        Language::Python => stem.starts_with("test") || stem.ends_with("_test"),
        Language::Go => stem.ends_with("_test") && !stem.starts_with(['_', '.']) && !is_under(path, "testdata"),
        Language::Java => stem.starts_with("Test") || stem.ends_with("IT") || has_test_name(path),
        Language::Rust => {
            !is_under(path, "tests")
                || is_under(path, "src")
                || folder(path).rsplit('/').next() == Some("tests")
                || stem == "main"
        }
        Language::TypeScript | Language::Tsx => {
            has_test_name(path)
                || stem.starts_with("test-")
                || among(file_name(folder(path)), "test spec")
                || is_under(path, "__tests__")
        }
    }
}

/// Other people's code, kept in the tree.
pub fn is_foreign(path: &str) -> bool {
    is_under(path, FOREIGN_FOLDERS) || path.ends_with(".min.js")
}

/// Text for people, which no program's behaviour depends on.
pub fn is_prose(path: &str) -> bool {
    among(&extension(path).to_ascii_lowercase(), "md mdx rst adoc")
        || among(&stem(path).to_ascii_lowercase(), "readme changelog changes license notes authors todo")
}

/// Recorded output that tests compare against.
pub fn is_snapshot(path: &str) -> bool {
    among(extension(path), "snap ambr golden approved expected")
        || !is_code(path)
            && (is_under(path, "__snapshots__")
                || is_test_path(path)
                    && ["golden", "expected", "approved", "snapshot"].iter().any(|word| path.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_tests_from_source() {
        let tests = "tests/a.py pkg/test_a.py a_test.go src/a.test.tsx src/__tests__/a.js src/test/java/A.java \
            conftest.py src/tests.rs spec/a_spec.rb App.Tests/A.cs";
        let source = "src/a.py latest.go src/main/java/AbTest.java src/contest.ts lib/a.rb src/attest/a.c";
        tests.split(' ').for_each(|path| assert!(is_test_path(path) && !is_source_path(path), "{path}"));
        source.split(' ').for_each(|path| assert!(is_source_path(path) && !is_test_path(path), "{path}"));
        assert!(!is_source_path("README.md") && !is_test_path("README.md"));
    }
}
