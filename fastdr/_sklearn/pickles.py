"""Pickles that stay readable when fastdr's private modules are rearranged."""

from typing import Any, SupportsIndex

import fastdr


class PickledByPublicName:
    """Stores an instance of a public class under `fastdr.NAME`, whichever file defines the class.

    Setting `__module__` would do the same, but would hide the class's source from `inspect`.
    """

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        name = type(self).__name__
        if name not in fastdr.__all__ or getattr(fastdr, name) is not type(self):
            return super().__reduce_ex__(protocol)
        return fastdr._blank, (name,), self.__getstate__()
