import django.db.models.deletion
from django.db import migrations, models

import traces.models.search


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0002_capture_and_folders"),
        ("workspaces", "0002_teams"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="tag",
            name="traces_tag_key_947619_idx",
        ),
        migrations.RemoveIndex(
            model_name="trace",
            name="traces_trac_workspa_eaf730_idx",
        ),
        migrations.AddField(
            model_name="trace",
            name="words",
            field=traces.models.search.WordsField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="trace",
            name="workspace",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="traces",
                to="workspaces.workspace",
            ),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(fields=["key", "value", "trace"], name="traces_tag_key_608552_idx"),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(fields=["workspace", "id", "source"], name="traces_trac_workspa_b86a0b_idx"),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(fields=["workspace", "created_at"], name="traces_trac_workspa_903576_idx"),
        ),
    ]
