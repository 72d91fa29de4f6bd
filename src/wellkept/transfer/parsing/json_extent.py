"""Finding where a large JSON value ends. Parsing it can take 30 times its size in memory."""

import numpy as np

_MARKS = b'"[]{}\n'
_OTHER_BYTES = bytes(set(range(256)) - set(_MARKS))
# What each mark adds to the depth, as a signed byte.
_STEPS = bytes.maketrans(_MARKS, b"\0\1\xff\1\xff\0")


class Extent:
    """Follows the brackets and quotes of one value, block by block."""

    def __init__(self) -> None:
        self._depth, self._in_string, self._last = 0, False, ""

    def may_end_in(self, block: str) -> bool:
        """Whether the value ends in this block, or looks broken, which the parser will report."""
        text = self._last + block
        if "\\" in text:  # One character is found many times as fast as two.
            text = text.replace("\\\\", "").replace('\\"', "")
        self._last = text[-1] if text.endswith(("\\", "\n")) else ""
        if not block or ("\n" in text and "\n{" in text):
            return True
        if not (found := text.encode(errors="ignore").translate(None, _OTHER_BYTES)):
            return False
        marks = np.frombuffer(found, np.uint8)
        in_string = np.logical_xor.accumulate(marks == ord('"')) ^ self._in_string
        steps = np.frombuffer(found.translate(_STEPS), np.int8) * ~in_string
        depths = self._depth + np.cumsum(steps, dtype=np.int32)
        self._depth, self._in_string = int(depths[-1]), bool(in_string[-1])
        return bool((in_string & (marks == ord("\n")) | ~in_string & (depths <= 0)).any())
