from decimal import Decimal

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import workspaces.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("metrics", "0002_teams"),
        ("runtime", "0003_teams"),
        ("skills", "0003_teams"),
        ("traces", "0003_teams"),
        ("workspaces", "0002_teams"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="TaskSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", workspaces.fields.ProseField()),
                ("digest", models.CharField(max_length=64)),
                ("unsplit_digest", models.CharField(default="", max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="task_sets", to="workspaces.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredTask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=200)),
                ("fingerprint", models.CharField(db_index=True, max_length=64)),
                (
                    "split",
                    models.CharField(choices=[("train", "train"), ("dev", "dev"), ("locked", "locked")], max_length=16),
                ),
                ("content", workspaces.fields.DocumentField()),
                (
                    "task_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="evolution.taskset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("evolve", "Evolve"), ("eval", "Eval"), ("screen", "Screen")], max_length=16
                    ),
                ),
                ("commit", models.CharField(max_length=64)),
                ("pausing", models.BooleanField(default=False)),
                ("budget", models.PositiveIntegerField()),
                ("rollouts", models.PositiveIntegerField(default=0)),
                ("faults_in_a_row", models.PositiveIntegerField(default=0)),
                ("dollars", models.DecimalField(decimal_places=10, default=Decimal("0"), max_digits=18)),
                ("simulated", models.BooleanField(default=False)),
                ("alarmed", models.BooleanField(default=False)),
                ("read_locked", models.BooleanField(default=False)),
                ("evidence", models.FileField(blank=True, max_length=200, upload_to="")),
                ("receipt", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("settings", workspaces.fields.DocumentField()),
                ("preflight", workspaces.fields.DocumentField()),
                ("checkpoint", workspaces.fields.DocumentField(default=dict)),
                ("result", workspaces.fields.DocumentField(default=dict)),
                (
                    "edit",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="skills.edit"
                    ),
                ),
                (
                    "first_metric",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="metrics.metricversion",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runtime.job"
                    ),
                ),
                (
                    "main",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="skills.snapshot"
                    ),
                ),
                (
                    "metric",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="metrics.metricversion",
                    ),
                ),
                (
                    "revert",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="skills.edit"
                    ),
                ),
                (
                    "start",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="skills.snapshot"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="workspaces.workspace"
                    ),
                ),
                (
                    "screened",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="evolution.taskset",
                    ),
                ),
                (
                    "task_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="runs", to="evolution.taskset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Generation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("tag", models.PositiveIntegerField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("rollouts", models.PositiveIntegerField(default=0)),
                ("dollars", models.DecimalField(decimal_places=10, default=Decimal("0"), max_digits=18)),
                ("diff", workspaces.fields.ProseField(blank=True)),
                ("proposal", workspaces.fields.DocumentField(null=True)),
                ("memory", workspaces.fields.DocumentField(default=dict)),
                ("audit", workspaces.fields.DocumentField(null=True)),
                ("record", workspaces.fields.DocumentField(null=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runtime.job"
                    ),
                ),
                (
                    "metric",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="metrics.metricversion",
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="skills.snapshot"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="generations", to="evolution.run"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("run", "number"), name="generation_unique")],
            },
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("repeat", models.PositiveIntegerField()),
                ("epoch", models.PositiveIntegerField(default=0)),
                ("generation", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("scored", "Scored"), ("void", "Void")],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("rollouts", models.PositiveIntegerField(default=0)),
                ("faults", models.PositiveIntegerField(default=0)),
                ("score", models.FloatField(null=True)),
                ("crashed", models.BooleanField(default=False)),
                ("skills", workspaces.fields.DocumentField(null=True)),
                ("feedback", workspaces.fields.ProseField(blank=True)),
                ("attempt", workspaces.fields.DocumentField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="samples", to="evolution.run"
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="skills.snapshot"
                    ),
                ),
                (
                    "trace",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="traces.trace"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="evolution.storedtask"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run", "state"], name="evolution_s_run_id_ff0b8b_idx"),
                    models.Index(fields=["run", "generation"], name="evolution_s_run_id_8a0bec_idx"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("run", "snapshot", "task", "repeat", "epoch"), name="sample_unique")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="taskset",
            constraint=models.UniqueConstraint(fields=("workspace", "digest"), name="task_set_unique"),
        ),
        migrations.AddConstraint(
            model_name="storedtask",
            constraint=models.UniqueConstraint(fields=("task_set", "key"), name="stored_task_unique"),
        ),
    ]
