"""Lists transcripts behind an fsspec URL."""

from collections.abc import Callable

from backlore.errors import BackloreError
from backlore.ingest.discover import Source


def remote_sources(url: str, is_candidate: Callable[[str], bool]) -> list[Source]:
    try:
        import fsspec

        filesystem, root = fsspec.url_to_fs(url)
    except ImportError as error:
        raise BackloreError(f"reading {url} needs the 'remote' extra: pip install '.[remote]' ({error})") from None
    found = filesystem.find(root, detail=True)
    if not found:
        raise BackloreError(f"no such file or folder: {url}")
    return [
        Source(filesystem.unstrip_protocol(path), details["size"], int(filesystem.modified(path).timestamp() * 1e9))
        for path, details in found.items()
        if path == root or is_candidate(path)
    ]
