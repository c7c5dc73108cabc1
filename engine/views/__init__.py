"""The front door for reading. A view checks who asks, and gives plain data."""
