from django.contrib.auth import views as auth
from django.urls import include, path

from frontend.views import account, edits, goldens, jobs, settings, skills, traces, workspaces

workspace = [
    path("", workspaces.overview, name="overview"),
    path("skills/", skills.index, name="skills"),
    path("skills/new/", skills.new, name="new-skill"),
    path("files/<path:path>", skills.file, name="file"),
    path("editor/<path:path>", skills.editor, name="editor"),
    path("history/", skills.history, name="history"),
    path("history/<commit>/", skills.commit, name="commit"),
    path("archive/", skills.archive, name="archive"),
    path("traces/", traces.index, name="traces"),
    path("traces/import/", traces.import_, name="import"),
    path("traces/run/", traces.record, name="record"),
    path("traces/bless/", traces.bless_many, name="bless"),
    path("traces/<int:id>/", traces.trace, name="trace"),
    path("goldens/", goldens.index, name="goldens"),
    path("goldens/calibrate/", goldens.calibrate, name="calibrate"),
    path("goldens/<int:id>/", goldens.golden, name="golden"),
    path("goldens/<int:id>/retire/", goldens.retire, name="retire"),
    path("review/", edits.queue, name="review"),
    path("edits/", edits.index, name="edits"),
    path("edits/new/", edits.upload, name="upload-edit"),
    path("edits/<int:number>/", edits.edit, name="edit"),
    path("edits/<int:number>/goldens/<int:version>/", edits.side_by_side, name="side-by-side"),
    path("edits/<int:number>/<verb>/", edits.act, name="act"),
    path("jobs/", jobs.index, name="jobs"),
    path("jobs/<int:id>/", jobs.job, name="job"),
    path("jobs/<int:id>/cancel/", jobs.cancel, name="cancel"),
    path("settings/", settings.models, name="models"),
    path("settings/models/<role>/", settings.model, name="model"),
    path("settings/gate/", settings.gate, name="gate"),
    path("settings/members/", settings.members, name="members"),
    path("settings/ledger/", settings.ledger, name="ledger"),
    path("settings/audit/", settings.audit, name="audit"),
]

urlpatterns = [
    path("", workspaces.home, name="home"),
    path("new/", workspaces.new, name="new-workspace"),
    path("w/<name>/", include(workspace)),
    path("sign-in/", auth.LoginView.as_view(template_name="account/sign_in.html"), name="sign-in"),
    path("sign-in/<secret>/", account.sign_in_by_link, name="sign-in-link"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("account/", account.password, name="account"),
    path("account/tokens/", account.tokens, name="tokens"),
    path("account/tokens/<int:id>/revoke/", account.revoke, name="revoke"),
]
