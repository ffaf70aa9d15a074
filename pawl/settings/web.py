"""The site: its apps, who may reach it, and the API."""

from typing import Any
from urllib.parse import urlsplit

from pawl import home
from pawl.settings.core import PAWL_DEMO, PAWL_PUBLIC_URL
from pawl.settings.environment import variable
from workspaces import limits

SECRET_KEY = variable("SECRET_KEY") or home.secret_key()
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *variable("ALLOWED_HOSTS").replace(",", " ").split()]
if PAWL_PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PAWL_PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PAWL_PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PAWL_PUBLIC_URL.startswith("https://")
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
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"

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
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "PREPROCESSING_HOOKS": ["workspaces.rest_defaults.type_path_parameters"],
    "POSTPROCESSING_HOOKS": [],
}
