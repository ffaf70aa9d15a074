"""Tokens and their rates, bounded JSON and pages. DRF loads these while defining its views, so they stand apart."""

import re
from typing import IO, Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions, pagination, parsers
from rest_framework.request import Request

from workspaces import limits, rates, tokens
from workspaces.errors import Invalid, TooLarge
from workspaces.models import Token, User
from workspaces.text import parse_json


class TokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        if is_bearer and (token := tokens.authenticate(secret.strip())):
            rates.of_token(token.digest).spend()
            return token.user, token
        rates.of_stranger(request).spend()
        if is_bearer:
            raise exceptions.AuthenticationFailed("This token is unknown, revoked or expired.")
        return None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class _TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class JSONParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read(limits.JSON_BODY_BYTES + 1)
        if len(body) > limits.JSON_BODY_BYTES:
            raise TooLarge(f"A JSON body may hold {limits.size(limits.JSON_BODY_BYTES)}.")
        try:
            return parse_json(body)
        except Invalid as error:
            raise Invalid(f"The request body is {error}.") from None


class Pagination(pagination.CursorPagination):
    """Cursors, because offsets skip and repeat rows while an import is running."""

    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 500

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return (view.ordering,)

    def decode_cursor(self, request: Request) -> pagination.Cursor | None:
        cursor = super().decode_cursor(request)
        # Every list is ordered by a number, and DRF hands the position to the database unchecked.
        if cursor and cursor.position is not None and not re.fullmatch("[0-9]{1,18}", str(cursor.position)):
            raise exceptions.NotFound(self.invalid_cursor_message)
        return cursor


def type_path_parameters(endpoints: list[tuple[str, str, str, Any]]) -> list[tuple[str, str, str, Any]]:
    """Tell the schema generator what Django assumes: that `<name>` in a route means `<str:name>`."""
    return [
        (path, re.sub(r"(?<!\?P)<(\w+)>", r"<str:\1>", route), method, view) for path, route, method, view in endpoints
    ]
