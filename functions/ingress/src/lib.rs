//! The ingress function.
