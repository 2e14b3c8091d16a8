"""What goes wrong, in one sentence."""

import contextlib
from collections.abc import Iterator


class MaskError(RuntimeError):
    """A model that is missing or that cannot be used."""


@contextlib.contextmanager
def explained(subject: str) -> Iterator[None]:
    """The runtimes and the hub raise many kinds of errors, some of which have no base but Exception."""
    try:
        yield
    except MaskError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise MaskError(f"{subject}: {reason}") from error


@contextlib.contextmanager
def optional_import() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MaskError(
            f"finding masks needs {error.name}; in nr-server's source, run: pip install '.[masks]'"
        ) from error
