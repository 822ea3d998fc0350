"""Writing a file so that other processes see the whole of it or none."""

import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Not with `tempfile`: on Windows it can loop for ever where access is denied, and what it
    makes keeps owner-only permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
