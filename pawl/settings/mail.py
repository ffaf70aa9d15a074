from contextlib import suppress
from urllib.parse import unquote, urlsplit

from pawl.settings.environment import variable
from workspaces.errors import Invalid


def _mail_server() -> tuple[str, int, str, str, str]:
    ports = {"smtp": 25, "smtp+tls": 587, "smtps": 465}
    if not variable("EMAIL_URL"):
        return "", 0, "", "", ""
    with suppress(ValueError):
        url = urlsplit(variable("EMAIL_URL"))
        if url.hostname and url.scheme in ports:
            user, password = unquote(url.username or ""), unquote(url.password or "")
            return url.hostname, url.port or ports[url.scheme], user, password, url.scheme
    raise Invalid("PAWL_EMAIL_URL must be like smtp+tls://USER:PASSWORD@HOST:587, or start with smtp or smtps.")


EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD, _scheme = _mail_server()
EMAIL_USE_TLS, EMAIL_USE_SSL, EMAIL_TIMEOUT = _scheme == "smtp+tls", _scheme == "smtps", 10
DEFAULT_FROM_EMAIL = variable("EMAIL_FROM", "pawl@localhost")
