"""What a service needs to do jobs for Amends."""

from amends.client.handlers import BusinessError, Handler, Job, NotDone, handler, handlers_in

__all__ = ["BusinessError", "Handler", "Job", "NotDone", "handler", "handlers_in"]
