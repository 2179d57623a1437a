"""The same job in deepeval, run by its own interpreter: ask the model, apply three checks, and store the results.

It is as lean as deepeval allows: cases from JSON, metrics without its slower async mode, and no display or cache.
"""

# mypy: ignore-errors

import asyncio
import json
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase

TESTS = {
    "contains": lambda value, text: value in text,
    "not-icontains": lambda value, text: value not in text.lower(),
    "regex": lambda value, text: re.search(value, text) is not None,
}


class Check(BaseMetric):
    def __init__(self, kind, threshold=1.0):
        self.kind, self.threshold = kind, threshold

    def measure(self, test_case, *args, **kwargs):
        self.success = TESTS[self.kind](test_case.metadata[self.kind], test_case.actual_output)
        self.score = float(self.success)
        return self.score

    async def a_measure(self, test_case, *args, **kwargs):
        return self.measure(test_case)

    def is_successful(self):
        return self.success

    @property
    def __name__(self):
        return self.kind


@asynccontextmanager
async def with_aiohttp(url):
    import aiohttp

    async def ask(messages):
        async with session.post(f"{url}/chat/completions", json={"model": "m", "messages": messages}) as reply:
            return (await reply.json())["choices"][0]["message"]["content"]

    async with aiohttp.ClientSession() as session:
        yield ask


@asynccontextmanager
async def with_openai(url):
    from openai import AsyncOpenAI

    async def ask(messages):
        return (await client.chat.completions.create(model="m", messages=messages)).choices[0].message.content

    async with AsyncOpenAI(base_url=url, api_key="unused") as client:
        yield ask


async def answered(connection, cases, in_flight):
    prompt, waiting, done = Path("prompt.txt").read_text(), iter(cases), []

    async def work(ask):
        for case in waiting:
            text = await ask([{"role": "system", "content": prompt}, {"role": "user", "content": case["input"]}])
            values = {check["type"]: check["value"] for check in case["checks"]}
            done.append(LLMTestCase(name=case["id"], input=case["input"], actual_output=text, metadata=values))

    async with connection as ask:
        await asyncio.gather(*(work(ask) for _ in range(in_flight)))
    return done


def main(client, url, in_flight):
    connection = {"aiohttp": with_aiohttp, "openai": with_openai}[client](url)
    cases = json.loads(Path("cases.json").read_text())
    outcome = evaluate(
        asyncio.run(answered(connection, cases, int(in_flight))),
        [Check(kind) for kind in TESTS],
        async_config=AsyncConfig(run_async=False),
        display_config=DisplayConfig(show_indicator=False, print_results=False, inspect_after_run=False),
        cache_config=CacheConfig(write_cache=False),
    )
    passed = sum(result.success for result in outcome.test_results)
    if len(outcome.test_results) != len(cases) or passed < 0.8 * len(cases):
        sys.exit(f"only {passed} of {len(cases)} cases passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
