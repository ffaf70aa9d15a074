from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("metrics", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="example",
            name="urgent",
            field=models.BooleanField(default=False),
        ),
    ]
