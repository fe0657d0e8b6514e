"""What the user types while the agent works."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from prompt_toolkit.input import Input
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys


class Typist:
    def __init__(self, keyboard: Input, submit: Callable[[str], None], interrupt: Callable[[], None]) -> None:
        self.draft = ""
        self._keyboard, self._submit, self._interrupt = keyboard, submit, interrupt

    @contextmanager
    def listening(self) -> Iterator[None]:
        with self._keyboard.attach(lambda: self._take(self._keyboard.read_keys())):
            self._take(get_typeahead(self._keyboard))
            yield
        self._take(get_typeahead(self._keyboard))  # Left by a question; it must not answer the next.

    def _take(self, presses: Iterable[KeyPress]) -> None:
        for press in presses:
            match press.key:
                case Keys.ControlC:
                    self._interrupt()
                case Keys.ControlD if not self.draft:
                    self._submit("/exit")
                case Keys.ControlM | Keys.ControlJ:
                    line, self.draft = self.draft.strip(), ""
                    if line:
                        self._submit(line)
                case Keys.Backspace:
                    self.draft = self.draft[:-1]
                case Keys.ControlU:
                    self.draft = ""
                case Keys.BracketedPaste:
                    self.draft += press.data.replace("\r\n", "\n").replace("\r", "\n")
                case key if not isinstance(key, Keys):
                    self.draft += key
