"""Where a large JSON value ends, found without building it, which can take 30 times its size."""

import numpy as np

_MARKS = b'"[]{}\n'
_OTHER_BYTES = bytes(set(range(256)) - set(_MARKS))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


class Extent:
    """Follows the brackets and quotes of one value, block by block."""

    def __init__(self) -> None:
        self._depth, self._in_string, self._last = 0, False, ""

    def may_end_in(self, block: str) -> bool:
        """True also where the value looks broken off. Then it is for the parser to say."""
        text = (self._last + block).replace("\\\\", "").replace('\\"', "")
        self._last = text[-1] if text.endswith(("\\", "\n")) else ""
        if not block or "\n{" in text:
            return True
        marks = np.frombuffer(text.encode(errors="ignore").translate(None, _OTHER_BYTES), np.uint8)
        if not len(marks):
            return False
        in_string = np.logical_xor.accumulate(marks == ord('"')) ^ self._in_string
        depths = self._depth + np.cumsum(_STEPS[marks] * ~in_string)
        self._depth, self._in_string = int(depths[-1]), bool(in_string[-1])
        return bool(np.where(in_string, marks == ord("\n"), depths <= 0).any())
