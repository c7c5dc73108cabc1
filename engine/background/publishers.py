"""The loops for webhooks, alerts and task mail. They are imported only if configured."""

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
