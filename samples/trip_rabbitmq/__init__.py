"""The trip, with its airline and its hotel as separate consumers on RabbitMQ."""
