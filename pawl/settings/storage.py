"""Reading PAWL_STORAGE_URL: a folder, or a bucket."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from workspaces.errors import Invalid

_S3_OPTIONS = {"endpoint": "endpoint_url", "region": "region_name"}


def read(url: str, folder: Path) -> tuple[Path, dict[str, Any]]:
    """Django's MEDIA_ROOT and STORAGES. `folder` serves if there is no URL."""
    parts = urlsplit(url)
    path, query = unquote(parts.path), dict(parse_qsl(parts.query))
    default: dict[str, Any] = {"BACKEND": "runtime.durable_storage.DurableStorage"}
    if parts.scheme == "s3" and parts.hostname and query.keys() <= _S3_OPTIONS.keys():
        options = {"bucket_name": parts.hostname, "location": path.strip("/")}
        options |= {_S3_OPTIONS[name]: value for name, value in query.items()}
        if parts.username:
            options |= {"access_key": unquote(parts.username), "secret_key": unquote(parts.password or "")}
        default = {"BACKEND": "runtime.bucket.Bucket", "OPTIONS": options}
    elif parts.scheme in ("file", "") and not parts.netloc and path.startswith("/"):
        folder = Path(path)
    elif url:
        # Not quoted, since it may hold a key.
        raise Invalid("PAWL_STORAGE_URL must be file:///FOLDER, or s3://BUCKET/PREFIX?endpoint=URL&region=NAME.")
    static = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
    return folder, {"default": default, "staticfiles": static}
