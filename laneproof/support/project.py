"""A project's `laneproof.toml`: the one reader of the format, and where the file is found."""

from pathlib import Path
from typing import Any

from laneproof.support.errors import InputError
from laneproof.support.files import read_text

FILE_NAME = "laneproof.toml"
LISTS = ("specs", "include", "define", "assume", "exclude")
LIMITS = ("budget", "timeout")


def nearest() -> tuple[Path, dict[str, Any]]:
    """The folder and the keys of the file in the working folder or above it, up to the root of its repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / FILE_NAME).is_file():
            return folder, parsed(read_text(folder / FILE_NAME))
        if (folder / ".git").exists():
            break
    return here, {}


def parsed(text: str) -> dict[str, Any]:
    import tomllib  # slow to import, and most runs have no such file

    from laneproof.support.behaviours import no_such

    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{FILE_NAME}: {error}") from None
    if table.pop("version", 1) != 1:
        raise InputError(f"{FILE_NAME}: only version 1 is known")
    for key, value in table.items():
        if key in LIMITS:
            if type(value) is not int or value <= 0:
                raise InputError(f"{FILE_NAME}: {key} must be a positive integer")
        elif key in (*LISTS, "types"):
            shape, items = (dict, "table") if key == "types" else (list, "list")
            values = value.values() if isinstance(value, dict) else value
            if not isinstance(value, shape) or not all(isinstance(item, str) for item in values):
                raise InputError(f"{FILE_NAME}: {key} must be a {items} of strings")
        else:
            raise InputError(f"{FILE_NAME}: {no_such('key', key, [*LISTS, *LIMITS, 'types', 'version'])}")
    return table
