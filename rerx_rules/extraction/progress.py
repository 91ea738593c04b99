"""What a verbose fit says on standard error."""

import sys
import time

_SECONDS_BETWEEN_TICKS = 2.0


class Progress:
    def __init__(self, verbose: bool = False) -> None:
        self._verbose = verbose
        self._last_spoke = time.monotonic()

    def say(self, message: str) -> None:
        if self._verbose:
            print(message, file=sys.stderr, flush=True)
            self._last_spoke = time.monotonic()

    def tick(self, message: str) -> None:
        """A sign of life, shown only when nothing has been said for a while."""
        if time.monotonic() - self._last_spoke >= _SECONDS_BETWEEN_TICKS:
            self.say(f"  {message}")
