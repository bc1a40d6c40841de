//! Evidence, in each format.
