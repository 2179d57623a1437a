"""Markers and silences, in the API and from the monitor's page."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager

from anyio.to_thread import run_sync
from fastapi import APIRouter
from msgspec import Struct, field, structs
from starlette.responses import Response

from driftd.config.quantities import parse_duration
from driftd.runs import markers, silences
from driftd.runs.markers import BadMarkerError, Marker
from driftd.runs.requests import Run, is_known
from driftd.runs.silences import BadSilenceError
from driftd.store.silences import Silence, in_force
from driftd.web import actions
from driftd.web.bodies import Body, Form, parse
from driftd.web.problems import Problem
from driftd.web.replies import json_reply, redirect
from driftd.web.requests import wait_for
from driftd.web.site import MonitorName, Visit, Visiting

router = APIRouter()


class MarkRequest(Struct, forbid_unknown_fields=True):
    text: str
    ago: str = "0s"
    run: bool = True
    author: str = ""


class SilenceRequest(Struct, forbid_unknown_fields=True):
    duration: str = field(name="for")
    reason: str = ""
    author: str = ""


class UnsilenceRequest(Struct, forbid_unknown_fields=True):
    author: str = ""


@router.post("/api/v1/monitors/{name}/marks")
async def add_marker(visit: Visiting, name: MonitorName, body: Body, wait: bool = False) -> Response:
    marker, run_id = await run_sync(_mark, visit, name, parse(body, MarkRequest), "API")
    if run_id is None:
        return json_reply({"status": "ok", "marker": marker}, 201)
    if wait:
        return json_reply(structs.asdict(await wait_for(visit.runtime, name, run_id)) | {"marker": marker})
    url = visit.url("api", "v1", "runs", run_id)
    queued = {"id": run_id, "monitor": name, "status": "queued", "url": url, "marker": marker}
    return json_reply(queued, 202, {"Location": url})


@router.post("/api/v1/monitors/{name}/silence")
def start_silence(visit: Visiting, name: MonitorName, body: Body) -> Response:
    return json_reply({"silence": _silence(visit, name, parse(body, SilenceRequest), "API")})


@router.post("/api/v1/monitors/{name}/unsilence")
def end_silence(visit: Visiting, name: MonitorName, body: Body) -> Response:
    actor = visit.actor("API", parse(body, UnsilenceRequest).author)
    return json_reply({"silence": silences.unsilence(visit.runtime, [name], actor)[0]})


@router.get("/api/v1/silences")
def list_silences(visit: Visiting) -> Response:
    with visit.runtime.database.read() as tx:
        return json_reply({"silences": list(in_force(tx, visit.runtime.now()).values())})


@router.post("/monitors/{name}/mark")
def mark_from_page(visit: Visiting, name: MonitorName, form: Form) -> Response:
    """The form names the run that it starts, so a second click marks nothing."""
    run_id = form["run"] if re.fullmatch("[0-9a-f]{16}", form.get("run", "")) else None
    asked = MarkRequest(form.get("text", ""), form.get("ago") or "0s")
    with visit.runtime.locks.hold(f"marking:{name}", math.inf):  # the first click may still be under way
        with visit.runtime.database.read() as tx:
            repeated = run_id is not None and is_known(tx, run_id)
        if not repeated:
            _, run_id = _mark(visit, name, asked, "browser", run_id)
    return redirect(visit.url("runs", run_id) if run_id else visit.url("monitors", name))


@router.post("/monitors/{name}/silence")
def silence_from_page(visit: Visiting, name: MonitorName, form: Form) -> Response:
    _silence(visit, name, SilenceRequest(form.get("for", ""), form.get("reason", "")), "browser")
    return redirect(visit.url("monitors", name))


@router.post("/monitors/{name}/unsilence")
def unsilence_from_page(visit: Visiting, name: MonitorName) -> Response:
    with visit.runtime.database.read() as tx:
        silenced = name in in_force(tx, visit.runtime.now())
    if silenced:  # else it has expired, or this is a second click
        silences.unsilence(visit.runtime, [name], visit.actor("browser"))
    return redirect(visit.url("monitors", name))


def _mark(
    visit: Visit, name: str, asked: MarkRequest, channel: str, run_id: str | None = None
) -> tuple[Marker, str | None]:
    """With the id of its run."""
    actor = visit.actor(channel, asked.author)
    with _as_bad_body():
        marker = markers.mark(visit.runtime, name, asked.text, actor, _seconds("ago", asked.ago))
    if not (asked.run and markers.can_run(visit.runtime, name)):
        return marker, None
    return marker, actions.submit(visit.site, name, Run(), actor, "After the marker.", run_id=run_id)


def _silence(visit: Visit, name: str, asked: SilenceRequest, channel: str) -> Silence:
    seconds, actor = _seconds("for", asked.duration), visit.actor(channel, asked.author)
    with _as_bad_body():
        return silences.silence(visit.runtime, [name], seconds, actor, asked.reason)[0]


def _seconds(key: str, written: str) -> float:
    try:
        return parse_duration(written)
    except ValueError as error:
        raise Problem(422, "bad_body", f"`{key}`: {error}") from None


@contextmanager
def _as_bad_body() -> Iterator[None]:
    try:
        yield
    except (BadMarkerError, BadSilenceError) as error:
        raise Problem(422, "bad_body", str(error)) from None
