import json
import logging
import secrets
import sys
from types import SimpleNamespace

import pytest

from operations import logs
from runtime import sealing

RANDOM = secrets.token_urlsafe(32)


def record(message, *arguments, **extra):
    return logging.makeLogRecord({"name": "pawl", "levelname": "ERROR", "msg": message, "args": arguments, **extra})


@pytest.mark.parametrize("formatter", [logs.Text, logs.Json])
def test_no_secret_reaches_a_line(formatter, monkeypatch):
    monkeypatch.setenv("PAWL_DATABASE_URL", "postgresql://pawl:plain%20words@db/pawl")
    monkeypatch.setenv("PAWL_OIDC_CLIENT_SECRET", "quiet-harbour")
    monkeypatch.setenv("PAWL_SECRETS", "/run/pawl")
    lines = {
        "GET /sign-in/%s/ failed": RANDOM,
        "GET /sign-in/?next=%%2Finvitations%%2F%s%%2F": RANDOM,
        "GET /sso/callback/?code=%s&x=1": "short",
        "GET /capture/shop/v1beta/models?alt=sse&key=%s": "letmein",
        "https://s3.test/pack?X-Amz-Signature=%s": "abc123",
        "refused %s.": f"pawl_{RANDOM}",
        "headers {'Authorization': 'Bearer %s'}": "simple",
        "Cookie: %s": "pawl_session=abc",
        "Incorrect API key provided: %s": "sk-" + "aB3dE5fG7h" * 4,
        "cannot connect to redis://:%s@cache:6379/0": "p@ss",
        "fatal: unable to access 'https://%s@git.test/a.git'": "0a1b2c3d4e5f60718293",
        "host=db password=%s dbname=pawl": "hunter2",
        "the server did not take %s": "plain words",
        "the client sent %s": "quiet-harbour",
        "signed with %s": "the-secret-key",
        "row %s": sealing.seal("a key"),
    }
    hiding = formatter(["the-secret-key"])
    for line, secret in lines.items():
        try:
            raise ValueError(line % secret)
        except ValueError:
            written = hiding.format(record(line, secret, exc_info=sys.exc_info()))
        assert secret not in written, line
        assert written.count(logs.HIDDEN) >= 2, line
    harmless = "judge job 12 failed at http://127.0.0.1:8000/w/shop/?page=2, commit 3f2a9c1d, in /run/pawl"
    assert harmless in hiding.format(record(harmless))


def test_a_record_is_one_json_line_with_its_request():
    request = SimpleNamespace(method="GET", path=f"/sign-in/{RANDOM}/")
    written = logs.Json().format(record('bad\n{"level": "INFO"} \ud800', request=request, status_code=500))
    assert "\n" not in written
    fields = json.loads(written.encode())
    assert fields.pop("time").endswith("+00:00")
    assert fields.pop("process")
    assert fields == {
        "level": "ERROR",
        "logger": "pawl",
        "message": 'bad\n{"level": "INFO"} \ud800',
        "method": "GET",
        "path": "/sign-in/[hidden]/",
        "status": 500,
    }


def test_the_log_that_pawl_sets_up_hides_its_own_key(settings):
    [handler] = (each for each in logging.getLogger().handlers if each.name == "stderr")
    assert settings.SECRET_KEY not in handler.format(record("%s", settings.SECRET_KEY))
