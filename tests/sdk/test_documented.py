import os
import re
from pathlib import Path
from unittest import mock

import pytest

from seek_rpc.testing import Fail, call

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
FIX = call("write", path="fix.py", content="fixed = True\n")
# For each example: the model's part, what is printed, and whether the fix is there afterwards.
PLAYS = [
    ([FIX, "Fixed."], "+fixed = True", False),
    (["Yes.", "Yes."], "['Yes.', 'Yes.']", False),
    ([Fail("no_balance")], "failed ", False),
    (["Tidied."], "Tidied.", False),
    (['{"level": "low", "files": ["app.py"]}'], "low ['app.py']", False),
    ([FIX, call("write", path="fix.py", content="# TODO\n"), "Done."], "", True),
]


@pytest.mark.parametrize(("example", "play"), list(zip(EXAMPLES, PLAYS, strict=True)), ids=range(len(PLAYS)))
def test_the_example_runs(world, monkeypatch, capsys, example, play):
    steps, printed, fixed = play
    world.write({"app.py": "pass\n"})
    world.script(*steps)
    monkeypatch.chdir(world.project)
    with mock.patch.dict(os.environ, world.env, clear=True):
        exec(example, {"__name__": "__main__"})

    assert printed in capsys.readouterr().out
    assert world.read("fix.py") == ("fixed = True\n" if fixed else None)
    assert world.endpoint.remaining == 0
