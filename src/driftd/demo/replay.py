"""A stand-in provider that replays the shop recordings."""

import random
import threading
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from driftd.demo.loopback import completion

SHOP = Path(__file__).with_name("shop")


class ShopReplay:
    """Answers each shop case with a recording of `variant`, drawn at random. The model's name never changes."""

    def __init__(self, seed: int | None = None) -> None:
        self.variant = "base"
        self._random = random.Random(seed)
        self._guard = threading.Lock()
        self._case_ids = {case["input"]: case["id"] for case in _lines(SHOP / "cases.jsonl")}

    def __call__(self, request: Any) -> tuple[int, Any]:
        case_id = self._case_ids.get(request["messages"][-1]["content"])
        if case_id is None:
            return 400, {"error": {"message": "there is no recording for this input"}}
        with self._guard:
            text, tokens, finish = self._random.choice(recordings(self.variant)[case_id])
        return 200, completion(text, request["model"], tokens=tokens, finish=finish)


@cache
def recordings(variant: str) -> dict[str, list[tuple[str, int, str]]]:
    return {line["case"]: line["answers"] for line in _lines(SHOP / "answers" / f"{variant}.jsonl")}


def _lines(path: Path) -> list[Any]:
    return msgspec.json.Decoder().decode_lines(path.read_bytes())
