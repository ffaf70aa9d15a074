from django.urls import path

from frontend.views import workspaces

urls = [path("runs/", workspaces.overview, name="runs")]
