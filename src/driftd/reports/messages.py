"""Notifications as people read them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from driftd.causes import Causes
from driftd.commands import command
from driftd.findings import CRITICAL_KINDS, Finding, Kind
from driftd.reports.advice import remedies
from driftd.reports.causes import sentences
from driftd.reports.findings import summary
from driftd.store.outbox import RUN_REPORT, Notice
from driftd.text import counted, excerpt, named, utc_time

Tone = Literal["info", "success", "warning", "failure"]

_MOST_FINDINGS = 3
_MOST_LINES = 10
_MOST_CASES = 40
_KINDS = {
    "regression": "Regression",
    "drift": "Drift",
    "judge": "Judge drift",
    "errors": "Errors",
    "retired": "Retired model",
}
_PREFIXES = {
    "incident.escalated": "Got worse: ",
    "incident.downgraded": "Downgraded: ",
    "incident.resolved": "Resolved: ",
}
_TONES: dict[str, Tone] = {**dict.fromkeys(CRITICAL_KINDS, "failure"), "ok": "info", "suspected": "info"}
# Every service has its own markup and its own way to escape it, but none acts on these lookalikes.
_LOOKALIKES = str.maketrans("@<>[]*`~|\\#", "＠‹›［］∗ˋ∼¦＼＃")
# Where a link, an HTML entity, an emoji code or emphasis would form.
_JOINTS = re.compile(r"(?<=[.&])(?=[^\W\d]{2})|(?<=:)(?=[/a-z])|(?<=[0-9]\.)(?=[0-9]+\.[0-9]+\.[0-9])")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Text:
    title: str
    body: str
    tone: Tone
    link: str = ""


def inert(text: str, limit: int = 300) -> str:
    """One line of a user's or a model's text that no service takes for a mention, a link or markup."""
    return _JOINTS.sub("\u200b", _EMPHASIS.sub("＿", excerpt(text, limit).translate(_LOOKALIKES)))


def kind_of(notice: Notice) -> tuple[str, str]:
    """Notices of one kind can share a message."""
    if notice.topic == RUN_REPORT:
        return notice.topic, notice.payload["run"]["status"]
    news = _news(notice)
    if any(finding.notice_kind == "retired" for finding in news):
        return notice.topic, "retired"
    return notice.topic, news[0].kind.value if news else notice.payload["incident"]["kind"]


def group_of(notice: Notice) -> str:
    """Incidents of one kind and group are one problem: a change of a model, or else one trouble at a provider."""
    if change := notice.payload.get("change"):
        return f"alert #{change['alert']}"
    # Each has its own remedy, so a refused key must not join the alert about slow answers or a few erring cases.
    troubles = {each.signal for each in _news(notice) if not each.is_of_answers}
    model = [notice.payload["model"]] if "model_not_found" in troubles else []
    return " ".join([notice.payload["provider"], *sorted(troubles), *model])


def compose(notices: Sequence[Notice]) -> Text:
    """One message for notices of one kind, each of another monitor."""
    first = notices[0]
    topic, kind = kind_of(first)
    where = first.monitor if len(notices) == 1 else counted(len(notices), "monitor")
    tone: Tone = "success" if topic == "incident.resolved" else _TONES.get(kind, "warning")
    if topic == RUN_REPORT:
        title = f"Tested {where}: {kind}"
    else:
        prefix = _PREFIXES.get(topic, "")
        title = f"{prefix}{_KINDS[kind].lower() if prefix else _KINDS[kind]} in {where}"
    if len(notices) == 1:
        # The link comes early, since pagers and SMS cut a long message short.
        headline, *details = _lines(first)
        return Text(title, "\n".join([headline, first.payload["url"], *details]), tone, first.payload["url"])
    lines = [f"{each.monitor}: {excerpt(_lines(each)[0], 120)} {each.payload['url']}" for each in notices[:_MOST_LINES]]
    if rest := notices[_MOST_LINES:]:
        lines.append(excerpt(f"And {len(rest)} more: {', '.join(each.monitor for each in rest)}", 600))
    changes = {line: None for each in notices for line in _change(each)}
    if len(changes) == 1:
        lines += _causes(next(each for each in notices if _change(each)).payload["incident"])[:1]
    return Text(title, "\n".join([_models(notices), *list(changes)[:_MOST_FINDINGS], *lines]).strip(), tone)


def _models(notices: Sequence[Notice]) -> str:
    """What they have in common is the likeliest cause."""
    models = sorted(
        {_model(each.payload.get("change", each.payload)) for each in notices if "provider" in each.payload}
    )
    return f"They use {excerpt(', '.join(models))}." if models else ""


def _model(payload: dict[str, Any]) -> str:
    return " on ".join(filter(None, (inert(payload["model"], 80), payload["provider"])))


def _change(notice: Notice) -> list[str]:
    change = notice.payload.get("change")
    if not change or change["monitors"] < 2 or notice.topic == "incident.resolved":
        return []
    return [f"How each monitor on {_model(change)} fared: {change['url']}"]


def _lines(notice: Notice) -> list[str]:
    if notice.topic == RUN_REPORT:
        run = notice.payload["run"]
        counts = f"{run['passed']:,} passed, {run['failed']:,} failed, {counted(run['errors'], 'error')}."
        return [
            counts,
            *_findings(run, []),
            f"The {run['set']} {run['kind']} finished at {utc_time(notice.created_at)}.",
        ]
    incident = notice.payload["incident"]
    about = f"Incident {incident['id']}, {_model(notice.payload)}, opened {utc_time(incident['opened_at'])}."
    if labels := notice.payload.get("labels"):
        about += f" Labels: {inert(', '.join(f'{name}={value}' for name, value in labels.items()))}."
    if notice.topic != "incident.resolved":
        silenced = ["Its silence has ended, and it is still open."] if "after_silence" in notice.payload else []
        return [
            *_downgrade(notice),
            *_findings(incident, _news(notice)),
            *(step.sentence.replace("`", "") for step in remedies(_news(notice))),
            *_change(notice),
            about,
            *silenced,
            f"To mark it as seen: {_ack_command(notice)}",
        ]
    if incident["resolution"] == "accepted":
        return [f"It was accepted as the new normal at {utc_time(notice.created_at)}.", about]
    if incident["resolution"] == "retired":
        return [f"Its monitor was retired at {utc_time(notice.created_at)}, so nothing watches it any more.", about]
    if incident["kind"] == Kind.ERRORS:
        return [f"Calls were being answered again at {utc_time(notice.created_at)}.", about]
    return [f"Fresh samples were back near the baseline at {utc_time(notice.created_at)}.", about]


def _downgrade(notice: Notice) -> list[str]:
    if notice.topic != "incident.downgraded":
        return []
    of_errors = notice.payload["incident"]["kind"] == Kind.ERRORS
    over = "The model is no longer reported missing" if of_errors else "The regression is over"
    return [f"{over}, but the rest of the incident goes on."]


def _ack_command(notice: Notice) -> str:
    """It may be run hours later, and must not mute what opened after this message."""
    known = [(each["opened_at"], each["id"]) for each in notice.payload["incident"]["findings"] if "id" in each]
    return command("ack", notice.monitor, *(("--up-to", max(known)[1]) if known else ()))


def _news(notice: Notice) -> list[Finding]:
    """The findings whose opening this notice tells of, or that outlast a downgrade; the gravest first."""
    incident = notice.payload["incident"]
    if notice.topic == "incident.resolved":
        return []
    opened = incident["findings"]
    if "after_silence" not in notice.payload and notice.topic != "incident.downgraded":
        opened = [each for each in opened if each.get("opened_at") in (None, incident["changed_at"])]
    return [msgspec.convert(each, Finding) for each in opened]


def _findings(source: dict[str, Any], news: Sequence[Finding]) -> list[str]:
    findings = [*news, *(each for each in msgspec.convert(source["findings"], list[Finding]) if each not in news)]
    lines = [inert(summary(finding)) for finding in findings[:_MOST_FINDINGS]]
    if len(findings) > _MOST_FINDINGS:
        lines.append(f"And {counted(len(findings) - _MOST_FINDINGS, 'more finding')}.")
    failing = [case for each in findings for case in (each.cases if each.kind is Kind.ERRORS else each.regressed)]
    if len(cases := list(dict.fromkeys(failing))) > 1:
        lines.append(f"Failing: {inert(named(cases, _MOST_CASES), 1500)}")
    return lines + _causes(source)[:2]


def _causes(source: dict[str, Any]) -> list[str]:
    return [f"Likely cause: {inert(cause)}" for cause in sentences(msgspec.convert(source["causes"], Causes))]
