"""Claims and trips on a cluster that keeps breaking. docs/reliability.md describes the run."""
