"""The site: its apps, who may reach it, and the API."""

import re
from ipaddress import ip_network
from typing import Any
from urllib.parse import urlsplit

from pawl import home
from pawl.settings.core import PAWL_DEMO, PAWL_PUBLIC_URL
from pawl.settings.environment import count, variable
from workspaces import limits
from workspaces.errors import Invalid


def _words(name: str, default: str = "") -> list[str]:
    return variable(name, default).replace(",", " ").split()


def _trusted_proxies() -> list[str]:
    try:
        return [str(ip_network(word)) for word in _words("TRUSTED_PROXIES", "127.0.0.1 ::1" if PAWL_PUBLIC_URL else "")]
    except ValueError as error:
        raise Invalid(f"PAWL_TRUSTED_PROXIES must list addresses or networks, such as 10.0.0.0/24: {error}.") from None


SECRET_KEY = variable("SECRET_KEY") or home.secret_key()
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_words("ALLOWED_HOSTS")]
if PAWL_PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PAWL_PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PAWL_PUBLIC_URL]
if PAWL_PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # Whoever lies in it fools only themselves.
    SECURE_HSTS_SECONDS = count("HSTS_SECONDS", 365 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SILENCED_SYSTEM_CHECKS = ["security.W008"]  # BrowserSafety redirects to HTTPS in place of SECURE_SSL_REDIRECT.
PAWL_TRUSTED_PROXIES = _trusted_proxies()
# Cookies ignore ports, so the default names would clash with other Django sites on localhost.
SESSION_COOKIE_NAME = "pawl_session"
CSRF_COOKIE_NAME = "pawl_csrf"

INSTALLED_APPS = [
    "pawl.apps.PawlConfig",
    "frontend",
    "operations",
    "evolution",
    "judging",
    "metrics",
    "traces",
    "skills",
    "runtime",
    "workspaces",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "workspaces.middleware.BrowserSafety",
    "workspaces.middleware.ApiErrors",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "pawl.urls"
ASGI_APPLICATION = "pawl.asgi.application"
TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                *(["pawl.demo.views.context"] if PAWL_DEMO else []),
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.JSON_BODY_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.BLESS_AT_ONCE + 1000
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

AUTH_USER_MODEL = "workspaces.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"

PAWL_OIDC_ISSUER = variable("OIDC_ISSUER")
PAWL_OIDC_CLIENT_ID = variable("OIDC_CLIENT_ID")
PAWL_OIDC_CLIENT_SECRET = variable("OIDC_CLIENT_SECRET")
PAWL_OIDC_NAME = PAWL_OIDC_ISSUER and variable("OIDC_NAME", "single sign-on")
PAWL_OIDC_SIGN_UP = [word.lower() for word in _words("OIDC_SIGN_UP", "anyone")]
if PAWL_OIDC_ISSUER and not (PAWL_OIDC_ISSUER.startswith(("https://", "http://")) and PAWL_OIDC_CLIENT_ID):
    raise Invalid("Single sign-on takes the provider's URL in PAWL_OIDC_ISSUER, and PAWL_OIDC_CLIENT_ID.")
if not all(word in ("anyone", "invited") or re.fullmatch("@.+", word) for word in PAWL_OIDC_SIGN_UP):
    raise Invalid("PAWL_OIDC_SIGN_UP must be `anyone`, `invited`, or email domains such as `@example.com`.")

PAWL_API_RATE = count("API_RATE", limits.API_RATE)
PAWL_SIGN_IN_RATE = count("SIGN_IN_RATE", limits.SIGN_IN_RATE)
PAWL_RATES_URL = home.with_password(variable("REDIS_URL"), "redis_password")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["workspaces.rest_defaults.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["workspaces.rest_defaults.JSONParser", "rest_framework.parsers.MultiPartParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "workspaces.rest_defaults.Pagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "workspaces.rest.handle_error",
    "COERCE_DECIMAL_TO_STRING": False,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Pawl",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": r"/api/v1(/workspaces/\{name\})?",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "PREPROCESSING_HOOKS": ["workspaces.rest_defaults.type_path_parameters"],
    "POSTPROCESSING_HOOKS": [],
}
