//! A change to findings about cheating.
