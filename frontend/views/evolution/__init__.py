from django.urls import path

from frontend.views.evolution import dashboard, starting

urls = [
    path("runs/", starting.index, name="runs"),
    path("runs/new/", starting.new, name="new-run"),
    path("runs/compare/", dashboard.compare, name="compare-runs"),
    path("runs/<int:id>/", dashboard.run, name="run"),
    path("runs/<int:id>/evidence/", dashboard.evidence, name="run-evidence"),
    path("runs/<int:id>/generations/<int:number>/", dashboard.generation, name="generation"),
    path("runs/<int:id>/<verb>/", starting.act, name="act-on-run"),
]
