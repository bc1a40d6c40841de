//! A condition that the person set for every stop: a command, a sentence or a spec.

use serde::{Deserialize, Serialize};

use super::spec::{Spec, command_ruling};
use super::{Context, Outcome, Requirement, review};
use crate::text::{self, one_line};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    Words(String),
    Run(String),
    /// `text` is the file as the person set it, whatever becomes of the file.
    Spec {
        path: String,
        text: String,
    },
}

impl Goal {
    /// One line.
    pub fn describe(&self) -> String {
        let words = match self {
            Self::Words(words) => words.clone(),
            Self::Run(command) => format!("`{command}` passes"),
            Self::Spec { path, .. } => format!("every requirement in {path} is met"),
        };
        text::clip(&one_line(&words), 200).into_owned()
    }
}

/// Passed means met. `results` are this gate's own checks, which the judge may cite as proof.
pub fn run(goal: &Goal, results: &[Outcome], context: &Context<'_>) -> Outcome {
    match goal {
        Goal::Run(command) => {
            let outcome = (context.run_command)(command);
            let ruling = command_ruling(&context.secrets.mask(command), &outcome);
            let text = context.secrets.mask(&goal.describe()).into_owned();
            let requirement = Requirement { text, source: None, status: ruling.status, proof: ruling.proof };
            Outcome { requirements: vec![requirement], ..outcome }
        }
        Goal::Words(words) => review::judge_goal(&Spec::from_words(&context.secrets.mask(words)), results, context),
        Goal::Spec { path, text } => match Spec::parse(path, text) {
            Ok(spec) => review::judge_goal(&spec, results, context),
            Err(error) => Outcome::unverified(error.one_line()),
        },
    }
}
