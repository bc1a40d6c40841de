//! Which checks an event calls for.
