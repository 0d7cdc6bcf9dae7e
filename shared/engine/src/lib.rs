//! The ingress, drainer and redrive handlers, written against ports alone.
