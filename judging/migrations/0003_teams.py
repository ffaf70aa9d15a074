from decimal import Decimal

import django.db.models.deletion
from django.db import migrations, models

import workspaces.fields


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0002_folders_and_metrics"),
        ("metrics", "0002_teams"),
        ("runtime", "0003_teams"),
        ("skills", "0003_teams"),
        ("traces", "0003_teams"),
        ("workspaces", "0002_teams"),
    ]

    operations = [
        migrations.CreateModel(
            name="Day",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("date", models.DateField()),
                ("dollars", models.DecimalField(decimal_places=10, default=Decimal("0"), max_digits=18)),
                ("replays", models.PositiveIntegerField(default=0)),
                ("passes", models.PositiveIntegerField(default=0)),
                ("simulated", models.BooleanField(default=False)),
                ("summed_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Fall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("message", workspaces.fields.ProseField()),
                ("simulated", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="replay",
            name="judging_rep_version_514b60_idx",
        ),
        migrations.AlterField(
            model_name="replay",
            name="version",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="replays",
                to="traces.goldenversion",
            ),
        ),
        migrations.AddIndex(
            model_name="replay",
            index=models.Index(
                condition=models.Q(("calibrates", True)), fields=["version", "harness"], name="replay_calibrating"
            ),
        ),
        migrations.AddIndex(
            model_name="replay",
            index=models.Index(fields=["version", "created_at"], name="judging_rep_version_840744_idx"),
        ),
        migrations.AddField(
            model_name="day",
            name="workspace",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="days",
                to="workspaces.workspace",
            ),
        ),
        migrations.AddField(
            model_name="fall",
            name="edit",
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="skills.edit"),
        ),
        migrations.AddField(
            model_name="fall",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="metrics.metricversion"
            ),
        ),
        migrations.AddConstraint(
            model_name="day",
            constraint=models.UniqueConstraint(fields=("workspace", "date"), name="day_unique"),
        ),
    ]
