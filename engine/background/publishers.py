"""The loops that talk to other systems. They are imported only if configured."""

from amends.engine.engine import Engine
from amends.engine.loop import Loop


def publishers(engine: Engine) -> list[Loop]:
    settings = engine.settings
    if not (settings.webhooks or settings.alerts or settings.task_mail):
        return []
    from amends.engine.alerts.tasks import TaskMailer
    from amends.engine.alerts.team import TeamAlerts
    from amends.engine.feed.webhooks import WebhookSender

    return [
        *(WebhookSender(engine, name) for name in settings.webhooks),
        *(TeamAlerts(engine, name) for name in settings.alerts),
        *([TaskMailer(engine)] if settings.task_mail else []),
    ]


def service_loops(engine: Engine) -> list[Loop]:
    settings, loops = engine.settings, list[Loop]()
    if over_http := [name for name, each in settings.services.items() if not each.is_broker]:
        from amends.engine.background.service_runner import HttpRunner

        loops += (HttpRunner(engine, name) for name in over_http)
    if settings.takes_from_a_broker:
        from amends.engine.background.broker_loops import CommandSender, inbox

        loops += (CommandSender(engine, name) for name in settings.services.keys() - over_http)
        loops += (inbox(engine, name) for name in settings.inboxes)
    return loops
