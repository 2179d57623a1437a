"""The files of the new project: a monitor for each pair of a prompt and a provider."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from driftd.checks import code_paths
from driftd.config.cases.models import AttachedFile, Case
from driftd.config.cases.writing import dump_cases, dump_yaml
from driftd.config.formats.problems import quoted
from driftd.config.loading import CONFIG_NAME
from driftd.errors import UserError
from driftd.tools.cases.naming import Ids, ascii_slug, slug
from driftd.tools.promptfoo.assertions import Translator
from driftd.tools.promptfoo.endpoints import Endpoint, endpoint, name_of, provider_entries
from driftd.tools.promptfoo.fields import reading
from driftd.tools.promptfoo.http_app import VARIABLE_PREFIX
from driftd.tools.promptfoo.notes import Notes, Unsupported
from driftd.tools.promptfoo.nunjucks import as_javascript_text, dump, names_in
from driftd.tools.promptfoo.prompts import Prompt, messages, read_prompts
from driftd.tools.promptfoo.scripts import CodeFiles, is_scripted
from driftd.tools.promptfoo.source import Source, listed
from driftd.tools.promptfoo.suite import Test, read_tests
from driftd.tools.promptfoo.system_prompt import system_prompt
from driftd.tools.promptfoo.vendors import answers_in_text
from driftd.tools.starter.project import PLACEHOLDER_MODEL

NOTES_FILE = "import-notes.txt"
MAX_MONITORS = 200

_REPORTING = "outputPath sharing writeLatestResults tags metadata"
_TAG_KEYS = ("tags", "tag", "category", "categories", "topic")
_LONGEST_TAG = 30
_NO_PROVIDER = Endpoint("", "model", "main", PLACEHOLDER_MODEL, {"base_url": "http://127.0.0.1:11434/v1"})


@dataclass(frozen=True)
class Project:
    files: dict[str, str]
    attachments: dict[str, bytes]
    monitors: dict[str, int]  # the number of cases of each
    variables: list[str]  # those that must hold keys
    notes: Notes


def convert(path: Path) -> Project:
    source = Source(path)
    notes, prompts = source.notes, read_prompts(source)
    limits = _top_level(source)
    templates = [prompt.template for prompt in prompts] + [dump(source.config.get("defaultTest"))]
    tests = read_tests(source, list(dict.fromkeys(name for text in templates for name in names_in(text))))
    entries = list(provider_entries(source, source.config.get("providers") or source.config.get("targets")))

    pairs: list[tuple[Prompt, Endpoint]] = []
    for entry in entries:
        with notes.or_lost(name_of(entry)):
            if not (own := [prompt for prompt in prompts if _chosen(entry.get("prompts"), prompt.label, prompt.id)]):
                raise Unsupported("none of the provider's prompts is left")
            if not answers_in_text(entry["id"]):
                raise Unsupported("driftd cannot call it as a chat model; it watches models that answer in text")
            if len(pairs) + len(own) > MAX_MONITORS:
                raise UserError(f"{source.name}: its prompts and providers make more than {MAX_MONITORS} monitors")
            pairs += [(prompt, endpoint(source, entry, prompt.config)) for prompt in own]
    if not pairs:
        if len(prompts) > MAX_MONITORS:
            raise UserError(f"{source.name}: its prompts make more than {MAX_MONITORS} monitors")
        notes.changed(f"no provider is left, so a placeholder stands in {CONFIG_NAME}; put yours there", source.name)
        pairs = [(prompt, _NO_PROVIDER) for prompt in prompts]
    builder = _Builder(source, several_models=len({(found.id, found.label) for _, found in pairs}) > 1)
    for prompt, target in pairs:
        builder.add_monitor(prompt, dataclasses.replace(target, connection=limits | target.connection), tests)
    for test in tests:
        if not any(_runs_on(test, prompt, target) for prompt, target in pairs):
            notes.lost("none of the test's prompts or providers is left; the test is left out", test.id)
    for name in source.mapping(source.config.get("env"), "env"):
        if name in source.env_read | {word for text in templates for word in names_in(text)}:
            notes.changed("env is not written out; a URL or a template that uses it has its value filled in", name)
        else:
            notes.lost("a variable under env, which may have changed what promptfoo does", name)
    if not builder.sizes:
        causes = (f"{note['where'][0]}: {note['what']}" for note in notes.as_data()["not_carried_over"])
        raise UserError(f"{source.name}: no test could be carried over, so nothing was written", *causes)
    return builder.project()


def _top_level(source: Source) -> dict[str, Any]:
    """Accounts for the config's own keys, and returns the settings that they give every provider."""
    limits = {}
    with reading(source.config, source.notes, "the config", source.name) as config:
        config.take_each("description prompts tests defaultTest scenarios env")  # each has its reader
        config.take("providers") or config.take("targets")
        config.take_each("assertionTemplates definitions $schema")  # for $ref and for editors
        config.skip(_REPORTING, "it is about promptfoo's own reports")
        for key in ("evaluateOptions", "commandLineOptions"):
            with reading(source.mapping(config.take(key), key), source.notes, key, source.name) as options:
                options.skip("showProgressBar progressBar table verbose share write", "it is about promptfoo's output")
                options.skip("cache repeat", "driftd never caches an answer, and chooses how often to ask")
                numbers = {name: it for name, it in options.left.items() if isinstance(it, int) and it > 0}
                if "maxConcurrency" in numbers:
                    limits["concurrency"] = min(options.take("maxConcurrency"), 1024)
                if "delay" in numbers:
                    limits["requests_per_minute"] = round(60_000 / options.take("delay"), 3)
                if "timeoutMs" in numbers:
                    limits["timeout"] = options.take("timeoutMs") / 1000
    return limits


def _chosen(patterns: Any, *names: str) -> bool:
    wanted = [str(pattern) for pattern in listed(patterns)]
    return patterns is None or any(
        fnmatchcase(name, it) or name.startswith(f"{it}:") for it in wanted for name in names
    )


def _variables(provider: dict[str, Any]) -> list[Any]:
    secret = provider.get("oauth", {}).get("client_secret_env")
    return [provider.get("api_key_env"), secret, *provider.get("headers_env", {}).values()]


def _runs_on(test: Test, prompt: Prompt, target: Endpoint) -> bool:
    by_provider = _chosen(test.rest.get("providers"), target.id, target.label)
    return by_provider and _chosen(test.rest.get("prompts"), prompt.label, prompt.id)


class _Builder:
    def __init__(self, source: Source, *, several_models: bool) -> None:
        self.source, self.notes = source, source.notes
        self.several_models = several_models
        self.code = CodeFiles()
        self.files: dict[str, str] = {}
        self.attachments: dict[str, bytes] = {}
        self.providers: dict[str, dict[str, Any]] = {}
        self.monitors: dict[str, dict[str, Any]] = {}
        self.sizes: dict[str, int] = {}
        self._monitor_names, self._provider_names = Ids(), Ids()

    def add_monitor(self, prompt: Prompt, target: Endpoint, tests: list[Test]) -> None:
        cases, systems, translator = [], [], Translator(self.source, target, self.code)
        stored = {str(name) for test in tests if (name := (test.rest | test.options).get("storeOutputAs"))}
        for test in tests:
            if _runs_on(test, prompt, target):
                with self.notes.or_lost(test.id, f"the test is left out for the prompt {quoted(prompt.label)}"):
                    if stored.intersection(names_in(prompt.template + dump(test.vars))) - test.vars.keys():
                        raise Unsupported("it uses another test's answer; in driftd, write a case's `turns`")
                    system, case = self._case(prompt, translator, test)
                    cases.append(case)
                    systems.append((system, test.vars))
        if not cases:
            return
        about = self.source.config.get("description") if prompt.label == "prompt" else None
        name = ascii_slug(self.notes.without_secrets(str(about or prompt.label)), "prompt")
        name = self._monitor_names.claim(name + f"-{ascii_slug(target.label, 'model')}" * self.several_models)
        monitor = self._model(target)
        if any(system for system, _ in systems):
            text, shared, own = system_prompt(prompt.system_template(), systems)
            monitor |= {"prompt": self._file(f"prompts/{name}.txt", text + "\n"), "vars": shared}
            cases = [replace(case, vars=case.vars | values) for case, values in zip(cases, own, strict=True)]
        else:
            self.notes.changed("the prompt is a user message, so it is part of each case's input", f"monitor {name}")
        monitor["tools"] = target.tools and self._file(f"tools/{name}.yaml", dump_yaml(target.tools))
        monitor["cases"] = self._file(f"cases/{name}.yaml", dump_cases(cases))
        kinds = {check.name for case in cases for check in case.checks}
        for key, kind in (("judge", "llm-rubric"), ("embeddings", "similar")):
            monitor[key] = kind in kinds and self._model(translator.graders.chosen[kind])
        for path in (path for case in cases for check in case.checks for path in code_paths(check)):
            self.files[path] = self.code.files[path]
        self.monitors[name] = {key: it for key, it in monitor.items() if it} | {"schedule": {"full": "0 6 * * *"}}
        self.sizes[name] = len(cases)

    def _case(self, prompt: Prompt, translator: Translator, test: Test) -> tuple[str, Case]:
        for key in ("provider", "providerOutput"):
            if key in test.rest:
                raise Unsupported(f"a test has its own {key}")
        if "transformVars" in test.options:
            raise Unsupported("transformVars is code")
        with reading(test.rest, self.notes, "a test", test.id) as rest:
            rest.take_each("description threshold prompts providers")
        with reading(test.options, self.notes, "a test's options", test.id) as options:
            options.take_each("provider disableVarExpansion disableDefaultAsserts transform postprocess")
            options.skip("runSerially repeat", "driftd chooses when and how often to ask")
            template = f"{options.take('prefix', '')}{prompt.template}{options.take('suffix', '')}"
        system, user = messages(template, test.vars, self.source.env)
        for name in re.findall(r"\{\{\s*(\w+)\s*\}\}", "" if "{%" in template else template):
            if name not in test.vars:
                self.notes.changed(f"the variable {quoted(name)} is not set, so it is empty, as in promptfoo", test.id)
        if system and not translator.target.model:
            raise Unsupported("promptfoo merges a chat prompt into an HTTP provider's body")
        if system and "instructions" in translator.target.params:
            self.notes.lost("the provider's instructions, since the system message takes their place", test.id)
        if "[object Object]" in system + user.text:
            self.notes.changed("a mapping is sent as [object Object], as promptfoo does; write `| dump`", test.id)
        for key in sorted(user.left_out):
            self.notes.lost(f"the key {quoted(key)} of a part of a message", test.id)
        if user.attachments:
            self.notes.changed("images and PDFs became attachments, which driftd places around the text", test.id)
            self.attachments |= user.attachments
        checks, threshold = translator.checks(test)
        scripted = any(check.name == "python" and not is_scripted(check) for check in checks)
        variables = {name: it if isinstance(it, str) else dump(it) for name, it in test.vars.items() if scripted}
        for name in sorted(translator.target.variables):
            variables[VARIABLE_PREFIX + name] = as_javascript_text(test.vars.get(name))
        return system, Case(
            id=test.id,
            turns=(user.text,),
            attachments=tuple(map(AttachedFile, user.attachments)),
            checks=checks,
            tags=tuple(dict.fromkeys(self._tags(test))),
            vars=variables,
            threshold=threshold,
            description=as_javascript_text(test.rest.get("description")),
            source="promptfoo",
        )

    def _tags(self, test: Test) -> Iterator[str]:
        for key, value in test.metadata.items():
            if key in _TAG_KEYS:
                yield from filter(None, (slug(tag, "") for tag in as_javascript_text(value).split(",")))
            elif key != "conversationId" and isinstance(value, str | int) and len(str(value)) <= _LONGEST_TAG:
                self.notes.changed(f"the metadata {quoted(key)} became a tag", test.id)
                yield slug(f"{key} {as_javascript_text(value)}", "metadata")
            else:
                self.notes.lost(f"the metadata {quoted(key)}", test.id)

    def _model(self, found: Endpoint) -> dict[str, Any]:
        written = {"provider": self._provider(found), "model": found.model, "params": found.params}
        return {key: value for key, value in written.items() if value}

    def _provider(self, found: Endpoint) -> str:
        name = next((name for name, known in self.providers.items() if known == found.connection), None)
        name = name or self._provider_names.claim(found.vendor)
        self.providers[name] = found.connection
        return name

    def _file(self, path: str, text: str) -> str:
        """Monitors share a file where they can."""
        folder = path.partition("/")[0]
        path = next((name for name, known in self.files.items() if name.startswith(folder) and known == text), path)
        self.files[path] = text
        return path

    def project(self) -> Project:
        config = dump_yaml({"providers": self.providers, "monitors": self.monitors})
        files = {CONFIG_NAME: f"# Imported from promptfoo. {NOTES_FILE} lists what differs.\n{config}", **self.files}
        cleaned = {name: self.notes.without_secrets(text) for name, text in files.items()}
        for name in (name for name in files if cleaned[name] != files[name]):
            self.notes.changed("a key from the config stood here too, and now reads REMOVED", name)
        variables = dict.fromkeys(name for found in self.providers.values() for name in _variables(found) if name)
        return Project(
            cleaned | {NOTES_FILE: self.notes.text()}, self.attachments, self.sizes, list(variables), self.notes
        )
