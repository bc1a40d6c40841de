use super::looks::SHORTEST;
use super::*;

fn in_file(text: &str) -> Vec<String> {
    Secrets::find(std::iter::empty(), std::iter::once(text.to_owned())).values
}

fn in_variable(name: &str, value: &str) -> Vec<String> {
    Secrets::find(std::iter::once((name.into(), value.into())), std::iter::empty()).values
}

#[test]
fn secrets_are_found_in_each_format() {
    for (text, secret) in [
        ("\u{feff}PORT=3000\r\nexport DB_PASS='open sesame' # old\r\n", "open sesame"),
        ("# keys\rDB_PASS=swordfish\rPORT=3000\r", "swordfish"),
        ("DEBUG=true\nSTRIPE=a8Fk29xLq0Zr7 # live\n", "a8Fk29xLq0Zr7"),
        ("DATABASE_URL=postgres://app:hunter2@localhost:5432/app?ssl=1\n", "hunter2"),
        (r#"{"db": {"clientSecret": "swordfish", "host": "db1.example.com"}}"#, "swordfish"),
        ("db:\n  password: \"swordfish\"\n  region: us-east-1\n", "swordfish"),
        ("[default]\naws_secret_access_key = /Jalr9UtnFEMI+K7MDENG\n", "/Jalr9UtnFEMI+K7MDENG"),
        ("-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQ==\n-----END KEY-----\n", "MIIEvQIBADANBgkqhkiG9w0BAQ=="),
        ("KEY=\"-----BEGIN KEY-----\\nMIIEvQIBAD\\n-----END KEY-----\"", "MIIEvQIBAD"),
        ("machine example.com login dev password swordfish\n", "swordfish"),
        ("MAPS_KEY=notforsharing\nOTHER=x", "notforsharing"),
        ("THING=s3cr3t-v4lue\n", "s3cr3t-v4lue"),
        ("correct-horse\n", "correct-horse"),
    ] {
        assert_eq!(in_file(text), [secret], "{text}");
    }
    assert_eq!(in_variable("PGPASSWORD", "swordfish"), ["swordfish"]);
    assert_eq!(in_variable("CI_THING", "ghp_a8Fk29xLq0Zr7a8Fk2"), ["ghp_a8Fk29xLq0Zr7a8Fk2"]);
}

#[test]
fn ordinary_values_are_not_secrets() {
    for (name, value) in [
        ("AUTH", "true"),
        ("MAX_TOKEN", "100000"),
        ("HOST", "localhost"),
        ("SECRET", "production"),
        ("PATH", "/usr/bin:/opt/a8Fk29xLq0Zr7/bin"),
        ("PWD", "/tmp/a8Fk29xLq0Zr7"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/key.json"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("SORT_KEY", "created_at"),
        ("GIT_AUTHOR_NAME", "Developer"),
        ("TOKEN_URL", "https://example.com/token"),
        ("MODEL", "some-model-3-5-20241022"),
    ] {
        assert!(in_variable(name, value).is_empty() && in_file(&format!("{name}={value}\n")).is_empty(), "{name}");
    }
    assert!(in_variable("GITHUB_SHA", "53e90c6a1b2c3d4e5f60718293a4b5c6d7e8f901").is_empty());
}

#[test]
fn a_stream_masks_as_the_whole_does_wherever_it_is_cut() {
    let values = ["abcabc", "abcabcab", "cabbacé"];
    let secrets = Secrets::find(values.iter().map(|value| ("TOKEN".into(), value.to_string())), std::iter::empty());
    assert_eq!(secrets.mask("x abcabcab y"), "x [masked] y");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let text: String = (0..20).map(|_| random.choice(["abc", "ab", "cabbac", "é", "\n"]).unwrap()).collect();
        let (mut stream, mut masked) = (secrets.stream(), Vec::new());
        for piece in text.as_bytes().chunks(random.usize(1..12)) {
            stream.push(piece, &mut |bytes| masked.extend_from_slice(bytes));
        }
        stream.finish(&mut |bytes| masked.extend_from_slice(bytes));
        assert_eq!(String::from_utf8(masked).unwrap(), secrets.mask(&text));
    }
}

#[test]
fn no_text_yields_a_secret_that_is_short_or_spans_lines() {
    let pieces = [
        "TOKEN",
        "=",
        ": ",
        "\"",
        "'",
        "\\",
        "\n",
        "é",
        "://",
        "@",
        ":",
        "a8Fk29xLq0",
        " #",
        "-----BEGIN",
        "<",
        ">",
        "{",
        ";",
        " |",
        "  ",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let text: String = (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
        let found = [in_file(&text), in_variable("TOKEN", &text)].concat();
        assert!(found.iter().all(|value| value.len() >= SHORTEST && !value.contains('\n')), "{text:?}");
    }
}

#[test]
fn a_secret_is_found_among_other_settings() {
    for text in [
        "CONN=\"Server=db;User Id=sa;Password=swordfish;\"\n",
        "Password=swordfish;Server=db\nA=1",
        "URL=jdbc:mysql://db/shop?user=app&password=swordfish&ssl=1\n",
        r#"{"ConnectionStrings": {"Main": "host=db password=swordfish dbname=shop"}}"#,
        r#"[{"name": "DB_PASSWORD", "value": "swordfish"}]"#,
        "db:\n  password: >-\n    swordfish\n  engine: cockroach\nnotes: |\n  ordinary\n",
        "users:\n  - {password: swordfish, name: ordinary}\n",
        "users: [{name: ordinary, password: 'swordfish'}]\n",
        "env:\n- name: DB_PASSWORD\n  value: swordfish\n- name: MODE\n  value: ordinary\n",
        "db.user:ordinary\ndb.password:swordfish\n",
        "<server>\n  <username>ordinary</username><password>swordfish</password>\n</server>\n",
        "<add key=\"SmtpPassword\" value=\"swordfish\"/>\n<add key=\"Mode\" value=\"ordinary\"/>\n",
        "db.example.com:5432:*:ordinary:swordfish\n",
    ] {
        let secrets = Secrets::find(std::iter::empty(), std::iter::once(text.to_owned()));
        assert_eq!(secrets.mask("swordfish, ordinary, cockroach"), "[masked], ordinary, cockroach", "{text}");
    }
    assert_eq!(in_variable("JAVA_OPTS", "-Xmx1g -Ddb.password=swordfish -Dmode=ordinary"), ["swordfish"]);
    assert!(in_file("API=http://auth-service:3000/login\nIMAGE=auth:release\n").is_empty());
}

#[test]
fn the_ends_of_an_abridged_key_are_masked_and_words_in_a_secret_are_not() {
    let values = ["5d41402abc4b2a76b9719d911017c592", "sk_live_a8Fk29xLq0Zr7Pm3", "correct-horse-battery-staple"];
    let secrets = Secrets::find(values.iter().map(|value| ("TOKEN".into(), value.to_string())), std::iter::empty());
    for (text, masked) in [
        ("assert '5d41402abc4b...19d911017c592' == 'x'", "assert '[masked]...[masked]' == 'x'"),
        ("expected 'Bearer sk_live_a8Fk29xLq0…' to be", "expected 'Bearer [masked]…' to be"),
        ("sk_live_other correct-horse 5d41402a", "sk_live_other correct-horse 5d41402a"),
    ] {
        assert_eq!(secrets.mask(text), masked);
        for size in 1..text.len() {
            let (mut stream, mut streamed) = (secrets.stream(), Vec::<u8>::new());
            text.as_bytes().chunks(size).for_each(|piece| stream.push(piece, &mut |bytes| streamed.extend(bytes)));
            stream.finish(&mut |bytes| streamed.extend(bytes));
            assert_eq!(streamed, masked.as_bytes());
        }
    }
}

#[test]
fn a_long_chain_of_assignments_is_read_in_linear_time() {
    let found = in_file(&format!("{};password=swordfish\n", "token=".repeat(20_000)));
    assert!(found.contains(&"swordfish".into()) && found.iter().map(String::len).sum::<usize>() < 200_000);
    assert!(formats::inline_pairs(&"a=".repeat(20_000)).count() < 100);
}
