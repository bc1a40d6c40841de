//! Outcomes and history to a decision.
