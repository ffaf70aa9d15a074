"""OpenID Connect's code flow with PKCE, through Authlib. It is slow to import, so it loads at the first sign-in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from workspaces.errors import Forbidden, NotFound, PawlError
from workspaces.identities import Person
from workspaces.text import one_line, storable

_SECONDS = 10
_LONGEST_SUBJECT = 255


class ProviderFailed(PawlError):
    status = 502


def begin(request: HttpRequest, callback: str) -> HttpResponse:
    """A redirect to the provider. The state, nonce and verifier wait in the session."""
    with _provider() as provider:
        return provider.authorize_redirect(request, callback)


def finish(request: HttpRequest) -> Person:
    with _provider() as provider:
        issuer = settings.PAWL_OIDC_ISSUER.rstrip("/")
        expected = {
            "iss": {"essential": True, "values": [issuer, f"{issuer}/"]},
            "aud": {"essential": True, "value": settings.PAWL_OIDC_CLIENT_ID},
        }
        token = provider.authorize_access_token(request, claims_options=expected)
        if "id_token" not in token:
            raise ProviderFailed("The identity provider sent no ID token. Allow Pawl's client the scope `openid`.")
        claims = about = token["userinfo"]
        if "email" not in claims and "userinfo_endpoint" in provider.server_metadata:
            about = provider.userinfo(token=token)  # Some providers put only the subject in the token.
            about = {**claims, **about} if about.get("sub") == claims["sub"] else claims
    subject, email = str(claims["sub"]), str(about.get("email") or "")
    if not 0 < len(subject) <= _LONGEST_SUBJECT or subject != storable(subject):
        raise ProviderFailed(f"The identity provider's subject is not text of 1 to {_LONGEST_SUBJECT} characters.")
    name = one_line(str(about.get("preferred_username") or email or subject), 150)
    return Person(issuer, subject, name, email if about.get("email_verified") in (True, "true") else "")


@contextmanager
def _provider() -> Iterator[Any]:
    """Discovered afresh each time, so that a provider's new keys and addresses need no restart."""
    if not (issuer := settings.PAWL_OIDC_ISSUER):
        raise NotFound("Single sign-on is not set up here. It takes PAWL_OIDC_ISSUER.")
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.base_client import MismatchingStateError
    from authlib.integrations.django_client import OAuth
    from joserfc.errors import JoseError

    try:
        yield OAuth().register(
            "provider",
            client_id=settings.PAWL_OIDC_CLIENT_ID,
            client_secret=settings.PAWL_OIDC_CLIENT_SECRET or None,
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid profile email",
                "code_challenge_method": "S256",
                "default_timeout": _SECONDS,
            },
        )
    except MismatchingStateError:
        raise Forbidden("This sign-in was not begun in this browser, or has expired. Begin again.") from None
    except (AuthlibBaseError, JoseError) as error:
        raise Forbidden(f"The identity provider did not sign you in: {one_line(str(error), 300)}") from None
    except (OSError, ValueError) as error:
        raise ProviderFailed(f"The identity provider at {issuer} failed: {one_line(str(error), 300)}") from None
