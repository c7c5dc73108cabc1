"""Connections to RabbitMQ. They know nothing of cases, and are imported only if configured."""
