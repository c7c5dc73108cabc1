"""Connections to RabbitMQ. They know nothing of cases, and are imported only if configured."""

from importlib.util import find_spec

from amends.engine.errors import Invalid

if find_spec("pika") is None:
    raise Invalid('The settings name a broker. Install the extra: pip install "amends[rabbitmq]"')
