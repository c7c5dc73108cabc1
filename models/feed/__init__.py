"""The event feed, and how far webhooks, alerts and the daily figures have followed it."""
