//! Maven and Gradle builds.

use super::proposal::{Project, Proposal, Role, Standing};
use super::survey::{Survey, file_name, is_one_of};
use super::vet::Hazard;

const GRADLE_FILES: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
/// Maven plugins that rewrite sources during a build: the goal that does, and the property that skips it.
const MAVEN_FORMATTERS: [(&str, &str, &str); 6] = [
    ("spotless-maven-plugin", "apply", "spotless.apply.skip"),
    ("formatter-maven-plugin", "format", "formatter.skip"),
    ("fmt-maven-plugin", "format", "fmt.skip"),
    ("impsort-maven-plugin", "sort", "impsort.skip"),
    ("sortpom-maven-plugin", "sort", "sort.skip"),
    ("spring-javaformat-maven-plugin", "apply", "spring-javaformat.skip"),
];

pub fn projects(survey: &Survey) -> Vec<Project> {
    let manifests: Vec<&str> = GRADLE_FILES.into_iter().chain(["pom.xml"]).collect();
    let project = |dir: &str| {
        let is_maven = survey.has(dir, "pom.xml") && !survey.has(dir, "gradlew");
        let (mut proposals, other) = match (is_maven, survey.has(dir, "pom.xml"), survey.has_any(dir, &GRADLE_FILES)) {
            (true, _, has_gradle) => (maven(survey, dir), has_gradle.then(|| ("Gradle", gradle(survey, dir)))),
            (false, has_maven, _) => (gradle(survey, dir), has_maven.then(|| ("Maven", maven(survey, dir)))),
        };
        if let Some((tool, others)) = other.filter(|(_, others)| others[0].standing == Standing::On) {
            proposals[0].remark =
                Some(format!("There is a {tool} build too. To use that one, run `{}`.", others[0].run));
        }
        Project { dir: dir.to_owned(), language: "jvm", proposals }
    };
    survey.outermost_with(&manifests).into_iter().map(project).collect()
}

/// The build files of all modules, without white space.
fn build_text(survey: &Survey, dir: &str, is_build_file: impl Fn(&str) -> bool) -> String {
    let files = survey.files_under(dir).filter(|path| is_build_file(file_name(path)));
    files.map(|path| survey.read(dir, path).replace(char::is_whitespace, "")).collect()
}

fn launcher(survey: &Survey, dir: &str, wrapper: &str, installed: &str) -> String {
    match (survey.has(dir, wrapper), which::which(survey.root.join(dir).join(wrapper)).is_ok()) {
        (true, true) => format!("./{wrapper}"),
        (true, false) => format!("bash {wrapper}"),
        (false, _) => installed.to_owned(),
    }
}

fn maven(survey: &Survey, dir: &str) -> Vec<Proposal> {
    let poms = build_text(survey, dir, |name| is_one_of(name, "pom.xml maven.config"));
    let mut maven = launcher(survey, dir, "mvnw", "mvn") + " -B --fail-at-end";
    for (plugin, goal, skip) in MAVEN_FORMATTERS {
        if poms.contains(plugin) && poms.contains(&format!("<goal>{goal}</goal>")) {
            maven += &format!(" -D{skip}=true");
        }
    }
    if poms.contains("maven.test.failure.ignore") {
        maven += " -Dmaven.test.failure.ignore=false";
    }
    if poms.contains("<testFailureIgnore>true") {
        return vec![Proposal::refused(Role::Test, "mvn test", Hazard::HidesFailure)];
    }
    let mut proposals = vec![Proposal::new(Role::Test, format!("{maven} test"))];
    if poms.contains("jacoco-maven-plugin") && !poms.contains("<modules>") {
        proposals.push(Proposal::coverage(format!("{maven} test jacoco:report"), "target/site/jacoco/jacoco.xml"));
    }
    proposals
}

fn gradle(survey: &Survey, dir: &str) -> Vec<Proposal> {
    let scripts = build_text(survey, dir, |name| name.ends_with(".gradle") || name.ends_with(".gradle.kts"));
    let gradle = launcher(survey, dir, "gradlew", "gradle");
    let mut blocks = scripts.split('}');
    let is_test_block =
        |block: &str| ["test{", "Test>", "Test)", "test.ignoreFailures"].iter().any(|start| block.contains(start));
    if blocks.any(|block| {
        is_test_block(block) && (block.contains("ignoreFailures=true") || block.contains("ignoreFailurestrue"))
    }) {
        return vec![Proposal::refused(Role::Test, "gradle test", Hazard::HidesFailure)];
    }
    let mut run = format!("{gradle} test --continue --console=plain");
    for formatter in ["spotlessApply", "ktlintFormat"] {
        let spellings = ["", "(", "'", "\"", "('", "(\"", "(tasks.", "(tasks.named(\""];
        if spellings.iter().any(|between| scripts.contains(&format!("dependsOn{between}{formatter}"))) {
            run += &format!(" -x {formatter}");
        }
    }
    let mut proposals = vec![Proposal::new(Role::Test, &run)];
    if scripts.contains("jacoco") && scripts.contains("xml.required") {
        let report = "build/reports/jacoco/test/jacocoTestReport.xml";
        proposals.push(Proposal::coverage(format!("{run} jacocoTestReport"), report));
    }
    proposals
}
