"""Faults that show only when a monitor's settings, prompt, tools and cases are put together."""

from collections.abc import Iterator, Sequence

from driftd.cases.loading import Located
from driftd.cases.parsing import MAX_MESSAGE
from driftd.cases.variables import substituted_length, variables_in
from driftd.checks import compile_check
from driftd.config.models import MonitorConfig
from driftd.formats.files import line_at
from driftd.formats.problems import Invalid, quoted, suggestion
from driftd.pins.pin import Pin
from driftd.text import counted


def setting_faults(monitor: MonitorConfig, pin: Pin) -> Iterator[Invalid]:
    """With keys below the monitor's."""
    if not pin.cases:
        yield Invalid("has no cases", "cases")
    elif monitor.schedule.canary and not any(case.canary for case in pin.cases):
        yield Invalid("no case is a canary; mark one with canary: true, or remove this schedule", "schedule", "canary")
    tags = dict.fromkeys(tag for case in pin.cases for tag in case.tags)
    for tag in monitor.tags:
        if tag not in tags:
            yield Invalid(f"no case has this tag; {suggestion(tag, tags, 'tags')}", "tags", tag)


def case_problems(located: Sequence[Located], pin: Pin) -> Iterator[str]:
    tools = dict.fromkeys(tool.name for tool in pin.tools)
    for case, record in located:
        for index, check in enumerate(case.checks):
            try:
                compile_check(check, pin)
            except ValueError as error:
                yield f"{record.place('checks', index)}: {error} (case {quoted(case.id)})"
        for name in case.tool_results:
            if name not in tools:
                yield f"{record.place('tool_results', name)}: no such tool; {suggestion(name, tools, 'tools')}"
        if case.threshold is not None and not any(check.weight for check in case.checks):
            yield f"{record.place('threshold')}: needs a check with a weight above 0"
        if case.threshold == 0:
            yield f"{record.place('threshold')}: must be above 0, or the case could never fail"


def prompt_problems(name: str, pin: Pin) -> Iterator[str]:
    variables = variables_in(pin.prompt)
    for variable in variables:
        if variable not in pin.vars and (lacking := [case.id for case in pin.cases if variable not in case.vars]):
            written = "{{" + variable + "}}"
            line = line_at(pin.prompt, max(0, pin.prompt.find(written)))
            yield (
                f"{name}:{line}: {written} is not defined for {counted(len(lacking), 'case')}, such as "
                f"{quoted(lacking[0])}; set it in the vars of the monitor or the case "
                f'(to send it as typed: vars: {{{variable}: "{written}"}})'
            )
    if variables:
        longest = dict(pin.vars)
        for case in pin.cases:
            longest.update({key: text for key, text in case.vars.items() if len(text) > len(longest.get(key, ""))})
        if substituted_length(pin.prompt, longest) > len(pin.prompt) + MAX_MESSAGE:
            yield f"{name}: its variables add more than {MAX_MESSAGE:,} characters"
