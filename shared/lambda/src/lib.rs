//! Wires the handlers to the Lambda runtime.
