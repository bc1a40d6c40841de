//! A question to a model, a validated answer back.
