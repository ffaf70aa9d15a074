"""Sums that pages read in place of the many rows behind them."""

from decimal import Decimal

from django.db import models

from workspaces.models import Workspace


class Day(models.Model):
    """A workspace's spend and its replays of main on one day (UTC). It outlasts the rows that it sums."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="days", db_index=False)
    date = models.DateField()
    dollars = models.DecimalField(max_digits=18, decimal_places=10, default=Decimal(0))
    replays = models.PositiveIntegerField(default=0)
    passes = models.PositiveIntegerField(default=0)
    simulated = models.BooleanField(default=False)
    summed_at = models.DateTimeField()
    """It holds nothing from this time on."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "date"], name="day_unique")]

    def __str__(self) -> str:
        return f"{self.date} in {self.workspace}"
