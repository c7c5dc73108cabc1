"""Times, numbers and values, as the viewer's language writes them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, cast
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale, UnknownLocaleError, dates, numbers, units
from flask import current_app, request
from flask_babel import get_babel, get_locale, get_translations
from flask_babel import gettext as _
from markupsafe import Markup

from amends.client.values import encode
from amends.engine.errors import Invalid, Phrase
from amends.engine.operations.staffing import YEARS
from amends.engine.views.terms import translate
from amends.webapp.context import engine

THEMES = ("light", "dark")
MAX_NUMBER_LENGTH = 26
"""Babel checks the grouping within the 28 digits of the decimal context."""

PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LIKE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMERAL = re.compile(r"[+-]?[\d.,'\u2019\s\u066b\u066c]+")
_zone_names = cache(available_timezones)


def _browser_locale() -> Locale:
    return _locale_of(request.accept_languages.best or "en")


@lru_cache(maxsize=256)
def _locale_of(tag: str) -> Locale:
    try:
        return Locale.parse(tag, sep="-")
    except (ValueError, UnknownLocaleError):
        return Locale("en")


def number_locale() -> Locale:
    """That of the pages. Only where they fall back to English does the browser's own decide."""
    pages = cast("Locale", get_locale())  # Flask-Babel keeps `interface_locale` for the request.
    is_fallback = pages.language == "en" and request.cookies.get("language") != "en"
    return _browser_locale() if is_fallback else pages


def interface_locale() -> Locale:
    """The language that they chose, or else the first of their browser's that the pages speak."""
    spoken, browser = languages(), _browser_locale()
    accepted = (tag.partition("-")[0].lower() for tag in request.accept_languages.values())
    wanted = (request.cookies.get("language"), *accepted)
    language = next((each for each in wanted if each in spoken), "en")
    if language == browser.language:
        return browser
    return _locale_of("en-001" if language == "en" else language)


def languages() -> dict[str, str]:
    """English and those that have a compiled catalogue, each under its own name."""
    if "amends.languages" not in current_app.extensions:
        found = map(Locale.parse, get_babel().instance.list_translations())
        names = {locale.language: locale.get_language_name() for locale in found}
        current_app.extensions["amends.languages"] = dict(sorted(names.items()))
    return cast("dict[str, str]", current_app.extensions["amends.languages"])


def display_choices() -> dict[str, Collection[str]]:
    """By the cookie that holds each."""
    return {"language": languages(), "theme": THEMES, "chosen_zone": _zone_names()}


def zone() -> ZoneInfo:
    """The one that they chose, or else the one that their browser has told."""
    told = (unquote(request.cookies.get(cookie, "")) for cookie in ("chosen_zone", "zone"))
    known = (name for name in told if name in _zone_names())
    return ZoneInfo(next(known, engine().settings.timezone))


def moment(at: datetime) -> str:
    local, locale = at.astimezone(zone()), get_locale()
    skeleton = "MMMd" if local.year == engine().clock.now().astimezone(zone()).year else "yMMMd"
    day = dates.format_skeleton(skeleton, local, local.tzinfo, locale=locale)
    return f"{day}, {dates.format_time(local, 'short', local.tzinfo, locale)}"


def span(length: timedelta) -> str:
    """It follows a preposition, as in "due in" and "open for"; German inflects it there."""
    length = abs(length)
    if length < timedelta(minutes=1):
        return str(_("less than a minute"))
    if length >= timedelta(days=2):  # Deadlines are set in days: ten of them are not "1 week".
        return str(_("%(days)s days", days=length.days))
    return dates.format_timedelta(length, threshold=1, locale=get_locale())


def duration(seconds: float) -> str:
    """To two or three digits, in the one unit that suits it."""
    lengths = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
    unit = next((unit for unit in lengths if seconds >= lengths[unit]), "second")
    amount = round(seconds / lengths[unit], 1 if seconds >= 1 else 3)
    return units.format_unit(amount, f"duration-{unit}", locale=get_locale())


def shift(seconds: float) -> str:
    length = duration(abs(seconds))
    return str(
        _("%(span)s later", span=length) if seconds > 0 else _("%(span)s earlier", span=length)
    )


def short_day(day: date) -> str:
    return dates.format_skeleton("MMMd", day, locale=get_locale())


def time_tag(at: datetime, text: str | None = None) -> Markup:
    exact = dates.format_datetime(at, "long", zone(), get_locale())
    tag = Markup('<time datetime="{}" title="{}">{}</time>')
    return tag.format(at.isoformat(), exact, text or moment(at))


def age(since: datetime) -> Markup:
    return time_tag(since, span(engine().clock.now() - since))


def number(value: int | Decimal, *, grouped: bool = True) -> str:
    """Every digit is kept, which Babel's formats do not promise. `read_number` takes it back."""
    locale, plain = number_locale(), format(Decimal(value), ",f" if grouped else "f")
    if "." in plain and _LIKE_THOUSANDS.fullmatch(plain):
        plain += "0"
    return plain.translate(_symbols(locale))


@lru_cache(maxsize=256)
def _symbols(locale: Locale) -> dict[int, str]:
    return str.maketrans(
        {",": numbers.get_group_symbol(locale), ".": numbers.get_decimal_symbol(locale)}
    )


def typed_number(value: int | Decimal) -> str:
    return number(value, grouped=False)


def read_number(text: str) -> Decimal:
    locale = number_locale()
    if _LIKE_THOUSANDS.fullmatch(text) and numbers.get_group_symbol(locale) not in text:
        # Three decimals are rare, and a wrong guess here is out by a factor of a thousand.
        raise Invalid(
            _(
                "%(typed)s can be read in two ways. Write %(whole)s or %(fraction)s.",
                typed=text,
                whole=re.sub("[.,]", "", text),
                fraction=typed_number(Decimal(text.replace(",", "."))),
            )
        )
    hint = _("Write a number, such as %(example)s.", example=number(Decimal("1234.50")))
    if len(text) > MAX_NUMBER_LENGTH or not _NUMERAL.fullmatch(text):
        raise Invalid(hint)
    # A locale that groups with a narrow space or a curly apostrophe has neither on its keyboard.
    grouped = re.sub(r"[\s'\u2019]", numbers.get_group_symbol(locale), text)
    try:
        return numbers.parse_decimal(grouped, locale, strict=True)
    except numbers.NumberFormatError:
        raise Invalid(hint) from None


def value_text(value: Any) -> str:
    match value:
        case None | "":
            return "\N{EN DASH}"
        case bool():
            return str(_("Yes") if value else _("No"))
        case Decimal():
            return number(value)
        case str():
            return value
    return encode(value).decode()  # A whole number is as often an id or a year as an amount.


def translated(text: Phrase | str) -> str:
    def write(value: object) -> str:
        return number(value) if isinstance(value, Decimal) else str(value)

    if isinstance(text, str):
        return translate(text, get_locale().language)
    return text.translated(get_translations().gettext, write)


def start_of_day(text: str) -> datetime:
    """In the viewer's zone."""
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).year in YEARS:
            return datetime.combine(day, time(), zone())
    raise Invalid(_("Write a date as year-month-day, such as 2030-12-24."))


FILTERS = {
    "moment": time_tag,
    "age": age,
    "exact_json": lambda value: encode(value).decode(),
    "number": number,
    "duration": duration,
    "shift": shift,
    "short_day": short_day,
    "translated": translated,
}
