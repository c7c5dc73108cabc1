"""The services that an admin defines: the calls to them, and what comes back."""
