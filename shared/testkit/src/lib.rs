//! Runs the real handlers against fakes, and checks backends for conformance.
