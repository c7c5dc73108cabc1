"""The commands for models: checking, testing, deploying, versions and migrations."""
