"""Editing a project, in and out of git, and a model that answers the edit differently."""

import os
import subprocess

from tests.support.project import Provider

EDITED = "You are a terse support assistant.\n"


def is_candidate(request):
    return "terse" in request["messages"][0]["content"] or request["model"] != "some-model"


def candidate_says(provider, reply):
    """`reply(text)` is the candidate's answer; where it is false, the usual one."""
    provider.answer = lambda text, request: (is_candidate(request) and reply(text)) or Provider.usual(text)


def regressed(result):
    return [case["id"] for case in result["cases"] if case["regressed"]]


def pin(project, **settings):
    project.save(baseline={"samples": 2}, **settings)
    project.json("baseline", "support")


def git(folder, *arguments):
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment, capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit_all(folder):
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all", "--", ".", ":!*.db*")
    git(folder, "commit", "--quiet", "--message=A change")
    return git(folder, "rev-parse", "HEAD")
