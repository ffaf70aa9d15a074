from datetime import datetime
from decimal import Decimal

from django import template
from django.template.context import Context
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from frontend.trace_filters import term_for

register = template.Library()

# A status always has a sign and a word, so that it never rests on colour alone.
_TONES = {
    ("good", "✓"): ("PASS", "pass", "merged", "done", "answered", "clean", "promote"),
    ("bad", "✕"): ("BLOCK", "fail", "failed", "reverted", "rejected", "drawback", "alarm"),
    ("wary", "?"): ("uncertain", "missed", "abstain"),
    ("wary", "!"): ("WARN", "held", "fault", "refused", "budget"),
    ("wary", "‖"): ("paused", "pausing"),
    ("busy", "≈"): ("drift",),
    ("busy", "→"): ("keep",),
    ("busy", "▸"): ("ready",),
    ("busy", "…"): ("judging", "pending", "queued", "running", "waiting"),
}
_LOOKS = {status: look for look, statuses in _TONES.items() for status in statuses}


@register.simple_tag(takes_context=True)
def here(context: Context, route: str, *arguments: object) -> str:
    """The URL of a page of the current workspace."""
    return reverse(route, args=[context["workspace"].name, *arguments])


@register.filter
def tone(status: str) -> str:
    return _look(status)[0]


@register.filter
def badge(status: str) -> SafeString:
    return format_html('<span class="badge {}"><i aria-hidden="true">{}</i>{}</span>', *_look(status), status)


@register.filter
def dot(status: str) -> SafeString:
    return format_html(
        '<span class="dot {0}" role="img" aria-label="{2}" title="{2}">{1}</span>', *_look(status), status
    )


@register.filter
def ago(when: datetime) -> SafeString:
    recent = (timezone.now() - when).total_seconds() < 60
    words = "just now" if recent else f"{timesince(when, depth=1)} ago"
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', when.isoformat(), f"{when:%Y-%m-%d %H:%M} UTC", words
    )


@register.filter
def dollars(amount: Decimal) -> str:
    """Cents, or enough places that a small sum does not read as nothing."""
    return f"${amount:,.4f}" if 0 < amount < Decimal("0.1") else f"${amount:,.2f}"


@register.filter
def points(share: float) -> str:
    return f"{100 * share:+.1f}" if abs(share) >= 0.0005 else "0"


register.filter("as_filter", term_for)


def _look(status: str) -> tuple[str, str]:
    return _LOOKS.get(status, ("plain", "\u2013"))
