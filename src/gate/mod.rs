//! The wiring of the stages.
