//! The result cache, logs, and the record of runs.
