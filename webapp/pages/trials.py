"""Try it, the saved tests of a draft, and its deployment."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import drafting
from amends.engine.trials import runs, saved_tests, subjects
from amends.engine.views import drafts, uploads
from amends.webapp import corrections, forms
from amends.webapp.context import door
from amends.webapp.presenting import timeline
from amends.webapp.presenting.markdown import to_html
from amends.webapp.rendering import Submission, notify, preview
from amends.webapp.routes import opens, repeatable

blueprint = Blueprint("trials", __name__, url_prefix="/processes/drafts")


@blueprint.route("/try/<path:draft>", methods=["GET", "POST"])
@opens(runs.move)
@repeatable
def play(draft: str) -> ResponseReturnValue:
    """With `?version`, that version of the process. The run travels in the form."""
    submission, form, run = Submission(), request.form, None
    scenario, action, chosen = form.get("scenario", ""), form.get("action"), form.get("choose")
    with submission.trying():
        subject = subjects.subject(door(), draft, request.args.get("version", type=int))
        if action == "back":
            run = runs.move(door(), subject, scenario, runs.Move(action))
        else:
            run = runs.look(door(), subject, scenario)
        if action == "save":
            saved_tests.save(door(), subject, scenario, form.get("about", ""))
            notify(_("The test is saved."))
            return redirect(url_for("trials.review", draft=draft), 303)
        if action not in (None, "back"):
            run = runs.move(door(), subject, scenario, _move(run, action))
    is_refused = submission.rejection is not None
    prompts = run.prompts if run else []
    wanted = form.get("prompt") if is_refused else chosen
    prompt = next((each for each in prompts if each.name == wanted), next(iter(prompts), None))
    inputs = prompt and _filling(prompt, is_blank=not is_refused)
    if inputs:
        inputs.mark_faults(submission.rejection)
    return preview(
        submission,
        "editor/try.html",
        draft=draft,
        scenario=run.scenario if run else scenario,
        run=run,
        prompt=prompt,
        instructions=to_html(text) if prompt and (text := prompt.instructions()) else None,
        inputs=inputs,
        rows=corrections.typed_rows() if is_refused else [corrections.Row()],
        lines=timeline.lines(run.history) if run and run.history else [],
    )


def _move(run: runs.Run, action: str) -> runs.Move:
    form = request.form
    prompt = next((each for each in run.prompts if each.name == form.get("prompt")), None)
    if prompt is None or action.startswith("press:"):
        return runs.Move(action, prompt)
    inputs = _filling(prompt, is_blank=False)
    entered = inputs.entered() if inputs else corrections.read_rows({})
    return runs.Move(action, prompt, entered, form.get("key"), form.get("code", ""))


def _filling(prompt: runs.Prompt, *, is_blank: bool) -> forms.Filling | None:
    if prompt.form is None or prompt.context is None:
        return None
    return forms.Filling(prompt.form, prompt.context, autosaves=False, is_blank=is_blank)


@blueprint.route("/review/<path:draft>", methods=["GET", "POST"])
@opens(drafting.deploy)
def review(draft: str) -> ResponseReturnValue:
    """With `?failing`, that test also gets each failure in turn."""
    submission, report, failing = Submission(), None, request.args.get("failing")
    if request.method == "POST":
        with submission.trying():
            deployed = drafting.deploy(door(), draft, request.form["revision"])
            for each in (*deployed.processes, *deployed.decisions)[:5]:
                notify(
                    _("%(name)s is now at version %(number)s.", name=each.name, number=each.number)
                )
            return redirect(url_for("processes.index"), 303)
    shown, drawn, comparisons = drafts.show(door(), draft), None, []
    trouble = Submission()
    with trouble.trying():
        drawn = uploads.preview_drawn(door(), shown.files)
        if drawn.preview.would_deploy:
            comparisons = drafts.compare(door(), shown)
            report = saved_tests.run_all(door(), subjects.subject(door(), draft), failing=failing)
    return submission.render(
        "editor/review.html",
        draft=shown,
        drawn=drawn,
        labels={sheet.name: sheet.labels for sheet in drawn.sheets} if drawn else {},
        comparisons=comparisons,
        report=report,
        failing=failing,
        trouble=trouble.refusal,
    )
