"""Messages for people: alerts to a team's channel, and mail about new tasks."""
