//! The JUnit and SARIF files that a command writes.

use std::fs;

use super::Command;
use crate::config::Globs;
use crate::findings::{self, Counts, Reading};
use crate::{platform, text, tree};

const MAX_REPORT_BYTES: u64 = 256 << 20;

/// Its path from the command's folder, and its stamp.
type ReportFile = (String, Option<(u64, u64, u64)>);

impl Command<'_> {
    pub(super) fn reports(&self) -> Vec<ReportFile> {
        let Some(globs) =
            self.report.and_then(|report| Globs::new([format!("/{}", report.trim_start_matches("./"))]).ok())
        else {
            return Vec::new();
        };
        let folder = platform::path_in(self.root, self.dir);
        let paths = tree::find_on_disk(&folder, &globs, "", usize::MAX).paths.into_iter();
        paths
            .map(|path| (platform::stamp(&platform::path_in(&folder, &path)), path))
            .map(|(stamp, path)| (path, stamp))
            .collect()
    }

    /// Lets the reports that this run wrote speak in place of its output. The error is for the person.
    pub(super) fn read_reports(
        &self,
        before: &[ReportFile],
        exit_code: i32,
        reading: &mut Reading,
    ) -> Result<(), String> {
        let Some(declared) = self.report else { return Ok(()) };
        let mut reported = Reading::default();
        let written: Vec<_> = self.reports().into_iter().filter(|report| !before.contains(report)).collect();
        if written.is_empty() {
            return Err(format!("it did not write its report {declared}; correct `report` or the command"));
        }
        for (path, stamp) in written {
            if stamp.is_some_and(|(_, size, _)| size > MAX_REPORT_BYTES) {
                return Err(format!("its report {path} is over the limit of {} MiB", MAX_REPORT_BYTES >> 20));
            }
            let bytes = fs::read(platform::path_in(&self.root.join(self.dir), &path))
                .map_err(|cause| format!("cannot read {path}: {cause}"))?;
            let masked = (self.secrets)().mask(&text::decode(&bytes)).into_owned();
            let one = findings::read_report(masked.as_bytes(), &self.place())
                .map_err(|error| format!("{path}: {}", error.one_line()))?;
            reported.findings.extend(one.findings);
            reported.partial |= one.partial;
            reported.counts = reported.counts.into_iter().chain(one.counts).reduce(Counts::plus);
        }
        reading.counts = reported.counts.or(reading.counts);
        // A failed command with a clean report failed for some other reason, which only its output has.
        if exit_code == 0 || !reported.findings.is_empty() {
            reading.partial |= reported.partial;
            reading.findings = reported.findings;
        }
        Ok(())
    }
}
