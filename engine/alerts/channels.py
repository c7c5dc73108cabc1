"""Sends a message through Apprise, which is imported only where one is configured."""

from typing import TYPE_CHECKING

from amends.engine.alerts.messages import Message
from amends.engine.errors import Invalid
from amends.engine.settings.receivers import from_environment

if TYPE_CHECKING:
    from apprise import NotifyBase


class NotSent(Exception):
    """The service did not take the message. Apprise has logged why."""


class Channel:
    """One Apprise URL. It holds a credential, so no error repeats it."""

    def __init__(self, variable: str, needed_by: str, *, is_mail: bool = False) -> None:
        self._url = from_environment(variable, needed_by)
        try:
            service = self._service()
        except ModuleNotFoundError:
            raise Invalid(f"{needed_by} needs Apprise: pip install 'amends[alerts]'") from None
        if service is None:
            raise Invalid(f"{variable} must be one Apprise URL, such as mailtos://… or slack://…")
        if is_mail and not self._url.lower().startswith(("mailto://", "mailtos://")):
            raise Invalid(f"{variable} must be the URL of a mail server: mailtos://…")

    def send(self, message: Message, to: str | None = None) -> None:
        """`to` takes the place of every recipient that a mail URL names."""
        from apprise import Apprise, NotifyFormat

        service = self._service()
        assert service is not None
        if to is not None:
            vars(service).update(targets=[(False, to)], cc=set(), bcc=set())
        sender = Apprise(service)
        if not sender.notify(message.body, message.title, body_format=NotifyFormat.TEXT):
            raise NotSent

    def _service(self) -> "NotifyBase | None":
        from apprise import Apprise, AppriseAsset

        # Without the masks, chat services would fetch Apprise's icons from the internet.
        asset = AppriseAsset(
            app_id="Amends",
            app_desc="Amends",
            app_url="",
            image_url_mask="",
            image_url_logo="",
            async_mode=False,
        )
        return Apprise.instantiate(self._url, asset=asset)
