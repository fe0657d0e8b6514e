"""A pytest plugin that repeats seeded tests, each time with other random numbers."""

import os
import random
from types import SimpleNamespace

import hypothesis
import pytest


@pytest.fixture(autouse=True, params=range(int(os.environ["SEEK_STRESS_ROUNDS"])))
def reseeded(request, monkeypatch):
    if hypothesis.is_hypothesis_test(request.function):
        hypothesis.seed(request.param)(request.function)
    else:
        salted = SimpleNamespace(Random=lambda seed: random.Random(f"{request.param} {seed}"))
        monkeypatch.setattr(request.module, "random", salted)
