"""Reads a provider's secrets from the variables and the file that the config names."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from driftd.config.models import ProviderConfig
from driftd.providers.kind import BadProvider

_MAX_KEY_BYTES = 16_384
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_CREDENTIAL = re.compile(
    r"(^|[-_])(authorization|auth|cookie|password|secret|token|(api|access|subscription|functions|virtual)[-_]?key)$"
    r"|^key$",
    re.IGNORECASE,
)


class Credentials(NamedTuple):
    key: str
    headers: dict[str, str]

    def secrets(self) -> list[str]:
        # A header such as "Bearer abc" may be echoed without its scheme.
        return [self.key, *(value.rpartition(" ")[2] for value in self.headers.values()), *self.headers.values()]


def names_a_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name))


def read_credentials(config: ProviderConfig) -> Credentials:
    if config.api_key_env and config.api_key_file:
        raise BadProvider("api_key_file", "give api_key_env or api_key_file, not both")
    key = ""
    if config.api_key_env:
        key = _from_variable("api_key_env", config.api_key_env)
    elif config.api_key_file:
        key = _from_file(config.api_key_file)
    headers = {name: _from_variable(f"headers_env.{name}", variable) for name, variable in config.headers_env.items()}
    return Credentials(key, headers)


def _from_variable(setting: str, variable: str) -> str:
    value = os.environ.get(variable)
    if value is not None:
        return _one_line(setting, f"the variable {variable}", value)
    # What was written may be the key itself, so it is quoted only if it reads as a name.
    reads_as_name = variable.isupper() or len(variable) < 20
    if _VARIABLE.fullmatch(variable) and reads_as_name and max(map(len, variable.split("_"))) < 20:
        raise BadProvider(setting, f"the variable {variable} is not set")
    raise BadProvider(setting, "no such variable is set; write the variable's name, with no $, and not the key itself")


def _from_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_KEY_BYTES + 1)
    except OSError as error:
        raise BadProvider("api_key_file", f"cannot read {path}: {error.strerror}") from None
    if len(content) > _MAX_KEY_BYTES:
        raise BadProvider("api_key_file", f"{path} is over {_MAX_KEY_BYTES:,} bytes; it must hold only the key")
    return _one_line("api_key_file", str(path), content.decode("utf-8-sig", "replace"))


def _one_line(setting: str, source: str, text: str) -> str:
    value = text.strip()
    if not value:
        raise BadProvider(setting, f"{source} is empty")
    if not (value.isascii() and value.isprintable()):
        raise BadProvider(setting, f"{source} must hold only the key, as one line of ASCII text")
    return value
