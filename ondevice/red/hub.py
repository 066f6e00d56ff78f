"""A pretrained model's files, from a folder or from the Hugging Face hub."""

import contextlib
import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from pathlib import Path
from typing import Any, TypeVar, cast

from ondevice.errors import OndeviceError
from ondevice.threads import in_thread

T = TypeVar("T")

_DEADLINE = 20.0  # seconds without a byte
_CHUNK = 1 << 16
_stalls: list[str] = []  # After the first, this process does not wait for the hub again.


def json_object(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


class ModelFiles:
    """`model` is a folder, NAME or NAME@REVISION. All of a hub's files come from one commit.

    The hub's client retries for many minutes. Without `patient`, a download that makes no progress
    is given up.
    """

    def __init__(self, model: str | Path, patient: bool = True) -> None:
        self.folder = Path(model) if Path(model).is_dir() else None
        self.name, _, self.revision = str(model).partition("@")
        if self.folder:
            self.name = str(model)
        self._patient = patient

    def read(self, name: str, parse: Callable[[Path], T], default: Any = None) -> T:
        """The parsed file, or `default`, if one is given, where the model has no such file."""
        again = False
        while True:
            path = self.folder / name if self.folder else self._download(name, again)
            if path is None or not path.is_file():
                if default is not None:
                    return cast(T, default)
                raise OndeviceError(
                    f"The teacher {self.name} has no {name}. Give a BERT model that has one."
                )
            try:
                return parse(path)
            except Exception as error:  # The parsers' own errors have no narrower base.
                if self.folder or again:
                    raise OndeviceError(
                        f"{path} cannot be read ({error}). Replace it with a whole copy."
                    ) from error
            again = True  # A full disk or an interrupted copy has cut the cached file short.

    def _download(self, name: str, again: bool) -> Path | None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        def download(**options: Any) -> Any:
            revision = self.revision or None
            return hf_hub_download(
                self.name, name, revision=revision, force_download=again, **options
            )

        try:
            is_commit = len(self.revision) == 40  # What the cache knows of one cannot go stale.
            found = None
            if is_commit and not again:
                found = try_to_load_from_cache(self.name, name, revision=self.revision)
            if found is None:
                found = download() if self._patient else _while_it_moves(download, self.name)
        except Exception as error:  # The client raises many unrelated types.
            cause = error.__cause__ or error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if is_commit and status == 404:  # A mirror's answer does not say what is missing.
                return None
            reason = (str(cause) or type(cause).__name__).splitlines()[0].rstrip(".")
            raise OndeviceError(
                f"The teacher {self.name} could not be downloaded ({reason}). Check the name and "
                "the network, or give a folder that holds the model."
            ) from error
        if not isinstance(found, str):  # The cache remembers that there is no such file.
            return None
        self.revision = Path(found).parents[name.count("/")].name
        return Path(found)


def _while_it_moves(download: Callable[..., str], model: str) -> str:
    """Runs the download in a daemon thread, since nothing can interrupt the client's waits."""
    from huggingface_hub import constants
    from huggingface_hub.utils.tqdm import tqdm

    if _stalls:
        raise TimeoutError(_stalls[0])
    # The client tells of progress once a chunk, and its own 10 MB would hide a slow line's.
    constants.DOWNLOAD_CHUNK_SIZE = min(constants.DOWNLOAD_CHUNK_SIZE, _CHUNK)
    blobs = Path(constants.HF_HUB_CACHE, f"models--{model.replace('/', '--')}", "blobs")
    own = threading.local()
    complaints: list[str] = []
    moved, stored = time.monotonic(), 0

    class Bar(tqdm):
        def update(self, n: Any = 1) -> None:
            nonlocal moved
            moved = time.monotonic()
            super().update(n)

    def run() -> str:
        own.is_download = True
        return download(tqdm_class=Bar)

    def hold_back(record: logging.LogRecord) -> bool:
        """The client would go on announcing its retries long after training has moved on."""
        if is_ours := hasattr(own, "is_download"):
            complaints.append(record.getMessage().partition(" thrown while")[0])
        return not is_ours

    for name in ("utils._http", "file_download"):
        logging.getLogger(f"huggingface_hub.{name}").addFilter(hold_back)
    result = in_thread(run)
    while not wait([result], _DEADLINE / 20).done:
        # Another process may be fetching the same file, while this one waits for its lock.
        with contextlib.suppress(OSError):
            if (size := sum(path.stat().st_size for path in blobs.iterdir())) != stored:
                moved, stored = time.monotonic(), size
        if time.monotonic() - moved > _DEADLINE:
            silence = f"the hub sent none of it for {_DEADLINE:.0f} seconds"
            _stalls.append(": ".join([silence, *complaints[:1]]))
            raise TimeoutError(_stalls[0])
    return result.result()
