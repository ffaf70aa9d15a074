import django.core.validators
from django.conf import settings
from django.db import migrations, models

import workspaces.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runtime", "0002_providers"),
        ("workspaces", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Throttle",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("state", workspaces.fields.DocumentField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300, unique=True)),
                ("slots", workspaces.fields.DocumentField(default=dict)),
                ("busy", workspaces.fields.DocumentField(default=dict)),
                ("started_at", models.DateTimeField(auto_now_add=True)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="job",
            name="runtime_job_state_b77b8d_idx",
        ),
        migrations.AddField(
            model_name="job",
            name="queue",
            field=models.CharField(blank=True, max_length=16),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="throttle",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="modelsetting",
            name="requests_per_minute",
            field=models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(1000000),
                ],
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "queue", "workspace", "id"], name="runtime_job_state_3c3baf_idx"),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(
                condition=models.Q(("state", "pending")), fields=["throttle"], name="model_call_pending"
            ),
        ),
    ]
