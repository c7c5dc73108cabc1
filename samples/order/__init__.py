"""An order over three HTTP services, each with a database of its own."""
