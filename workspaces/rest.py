"""What every REST view shares: who is asking, access to the workspace, and one error shape."""

from collections.abc import Mapping
from typing import Any, cast

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db.models import QuerySet
from django.http import HttpRequest
from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from pydantic import BaseModel
from rest_framework import generics, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from workspaces.access import Access, Actor, Permission
from workspaces.errors import Forbidden, PawlError, TooLarge, TooOften
from workspaces.models import Purpose, Token, User
from workspaces.text import encodable


class ModelListField(serializers.JSONField):
    """A list of objects whose shape a pydantic model states. The service that takes them validates them."""

    def __init__(self, shape: type[BaseModel], **options: Any) -> None:
        super().__init__(**options)
        self.shape = shape

    def to_internal_value(self, data: Any) -> Any:
        value = super().to_internal_value(data)
        if not isinstance(value, list):
            raise serializers.ValidationError("Must be a list.")
        return value


class _ModelListSchema(OpenApiSerializerFieldExtension):
    target_class = ModelListField

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        return {"type": "array", "items": self.target.shape.model_json_schema()}


class View(generics.GenericAPIView):
    ordering = "id"
    blind_methods: tuple[str, ...] = ()
    """Methods open to a capture token, which may add to a workspace but read nothing."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.admit(str(request.method), **kwargs)

    def admit(self, method: str, **route: Any) -> None:
        if self.actor.purpose == Purpose.CAPTURE and method not in self.blind_methods:
            raise Forbidden("A token made for 'capture' can only add traces. This takes another token.")

    @property
    def actor(self) -> Actor:
        return Actor(cast(User, self.request.user), cast(Token, self.request.auth))

    def read(self, shape: type[serializers.BaseSerializer], data: Any = None) -> dict[str, Any]:
        """The request's body, or the given query, checked against its shape."""
        serializer = shape(data=self.request.data if data is None else data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def page(self, rows: QuerySet[Any], shape: type[serializers.BaseSerializer]) -> Response:
        return self.get_paginated_response(shape(self.paginate_queryset(rows), many=True).data)


class WorkspaceView(View):
    """A view under /workspaces/NAME/. Services check their own permissions, but one that forgets stays shut."""

    access: Access
    reading_methods: tuple[str, ...] = ("GET",)
    """Methods that store nothing, and so are open to a viewer."""

    def admit(self, method: str, **route: Any) -> None:
        self.access = self.actor.open(route["name"])
        if method not in self.blind_methods:
            self.access.require(Permission.VIEW)
        if method not in ("HEAD", "OPTIONS", *self.reading_methods) and method in self.allowed_methods:
            self.access.require(Permission.CHANGE)


def link_to(request: HttpRequest, path: str) -> str:
    """A link that someone else can follow, even if this request came by loopback."""
    return settings.PAWL_PUBLIC_URL + path if settings.PAWL_PUBLIC_URL else request.build_absolute_uri(path)


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        error = TooLarge("The request holds too many or too large fields.")
    if isinstance(error, PawlError):
        headers = {"Retry-After": str(error.seconds)} if isinstance(error, TooOften) else None
        return Response(error_body(error.code, str(error)), error.status, headers=headers)
    response = views.exception_handler(error, context)
    if response is not None:
        code = getattr(error, "default_code", "not_found")
        response.data = error_body(code, " ".join(_sentences(response.data)))
    return response


def error_body(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": encodable(message)}}


def _sentences(detail: Any, field: str = "") -> list[str]:
    if isinstance(detail, Mapping):
        return [
            sentence
            for key, value in detail.items()
            for sentence in _sentences(value, field if key in ("detail", "non_field_errors") else str(key))
        ]
    if isinstance(detail, list):
        return [sentence for item in detail for sentence in _sentences(item, field)]
    return [f"{field}: {detail}" if field else str(detail)]
