//! A serverless message bridge: the command line.
