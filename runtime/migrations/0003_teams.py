import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import runtime.models
import workspaces.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runtime", "0002_providers"),
        ("workspaces", "0002_teams"),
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
            name="key",
            field=models.UUIDField(editable=False, null=True),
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
        migrations.AlterField(
            model_name="job",
            name="parent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="children",
                to="runtime.job",
            ),
        ),
        migrations.AlterField(
            model_name="modelcall",
            name="workspace",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="model_calls",
                to="workspaces.workspace",
            ),
        ),
        migrations.AlterField(
            model_name="modelsetting",
            name="provider",
            field=models.CharField(choices=runtime.models.provider_choices, default="openai", max_length=100),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "queue", "workspace", "id"], name="runtime_job_state_3c3baf_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("parent", None)), fields=["workspace", "id"], name="job_started"),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["workspace", "id"], name="runtime_mod_workspa_d2b4ea_idx"),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["workspace", "created_at"], name="runtime_mod_workspa_6cdc61_idx"),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(
                condition=models.Q(("state", "pending")), fields=["throttle"], name="model_call_pending"
            ),
        ),
        migrations.AddConstraint(
            model_name="modelcall",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key__isnull", False)), fields=("workspace", "key"), name="model_call_key_unique"
            ),
        ),
    ]
