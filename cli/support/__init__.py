"""What the commands share: arguments, the environment and output."""
