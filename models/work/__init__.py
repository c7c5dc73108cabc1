"""What is open: steps, jobs, tasks and incidents, with their lists and counts."""
