"""The front door for changes. An operation checks who asks, and owns its whole rule."""
