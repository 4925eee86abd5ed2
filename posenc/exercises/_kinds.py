"""What an exercise is made of. Hints, checks and editions all come from these records."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class _Marked:
    """An exercise whose answer is compared with its solution's. `moral` follows a right answer."""

    solution: Callable[..., Any]
    hints: Sequence[str]
    moral: str

    @property
    def name(self) -> str:
        return self.solution.__name__


@dataclass(frozen=True, kw_only=True)
class Coding(_Marked):
    """Write a function, or mend one.

    `cases` are argument tuples, the lesson's visible example first. `mistakes` pairs a diagnosis
    with a function that makes that mistake. In a bug hunt, `planted` is the given code.
    `from_scratch` forbids posenc's encoders. `picture` says that results are tables worth drawing.
    A value may be off by `tolerance` and a ten-thousandth of itself, so that float32 will do.
    """

    cases: Sequence[tuple[Any, ...]]
    mistakes: Sequence[tuple[str, Callable[..., Any]]]
    planted: str | None = None
    from_scratch: bool = False
    picture: bool = False
    tolerance: float = 5e-5

    @property
    def source(self) -> str:
        return inspect.getsource(self.solution).strip()


@dataclass(frozen=True, kw_only=True)
class Prediction(_Marked):
    """Give a value before computing it. `solution` computes it in a single `return`."""

    mistakes: Sequence[tuple[str, Any]]
    tolerance: float = 1e-6

    @property
    def source(self) -> str:
        body = textwrap.dedent(inspect.getsource(self.solution).split(":\n", 1)[1])
        return body.replace("return", f"{self.name} =", 1).strip()


@dataclass(frozen=True, kw_only=True)
class Question:
    """Answer in words, then compare with a model answer."""

    name: str
    hints: Sequence[str]
    answer: str

    @property
    def source(self) -> str:
        return f'{self.name} = """\n{textwrap.fill(self.answer, 90)}\n"""'


Exercise = Coding | Prediction | Question
