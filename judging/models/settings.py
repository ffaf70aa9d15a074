"""What a workspace asks of its gate."""

from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from judging import gate
from workspaces.fields import ProseField
from workspaces.models import Workspace


def _optional(most: int, default: int | None = None) -> Any:
    validators = [MinValueValidator(1), MaxValueValidator(most)]
    return models.PositiveIntegerField(null=True, blank=True, default=default, validators=validators)


class GateSetting(models.Model):
    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="gate_setting")
    thoroughness = models.CharField(
        max_length=16,
        choices=[(level.value, level.value.title()) for level in gate.Thoroughness],
        default=gate.Thoroughness.STANDARD.value,
    )
    replay_budget = _optional(100_000)
    token_growth = _optional(100_000, default=50)
    turn_growth = _optional(100_000, default=50)
    """The percentages by which an edit may raise the agent's own tokens and model calls."""
    play_user = models.BooleanField(default=False)
    patrol_hours = _optional(24 * 90)
    """How often unchanged main is replayed."""

    def __str__(self) -> str:
        return f"gate of {self.workspace}"

    @property
    def policy(self) -> gate.Policy:
        return gate.Policy(gate.Thoroughness(self.thoroughness), self.replay_budget)


class Trigger(models.Model):
    """A prompt that should, or should not, bring a skill into play."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="triggers")
    skill = ProseField()
    """The path of its SKILL.md, which unlike its name an edit to the file cannot change."""
    prompt = ProseField()
    should = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.prompt
