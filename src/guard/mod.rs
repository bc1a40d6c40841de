//! A tool call to allow or deny.
