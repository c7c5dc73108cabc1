"""HTTP steps: the services that an admin defines, the calls to them, and their callbacks."""
