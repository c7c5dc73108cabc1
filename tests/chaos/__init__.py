"""Claims and trips on a cluster that keeps breaking: see docs/explanation/chaos.md."""
