"""The toy model beside the same one in PyTorch, on both cores, once the two agree."""

from functools import partial

import numpy as np

import posenc
from posenc import training
from posenc.training import COPY, ENCODINGS, WHICH_LAST, Encoding
from posenc.training.backward import add_gradient
from posenc.training.model import initial_weights

from .timing import header, in_turn, row
from .torch_toy import Toy

LESSON = {"layers": 2, "causal": True, "steps": 150, "batch": 16}
ONE_MODEL = [
    (COPY, "none", {"layers": 1, "causal": False, "steps": 250, "batch": 32}),
    (COPY, "RoPE", {"layers": 1, "causal": False, "steps": 250, "batch": 32}),
    (WHICH_LAST, "learned", {"layers": 1, "causal": True, "steps": 200, "batch": 8}),
    (COPY, "T5", {"layers": 4, "causal": True, "steps": 100, "batch": 12}),
    (WHICH_LAST, "ALiBi", {"layers": 2, "causal": False, "steps": 100, "batch": 48}),
    (COPY, "sinusoidal", {"layers": 3, "causal": True, "steps": 40, "batch": 128}),
    (COPY, "own RoPE", {"layers": 2, "causal": True, "steps": 100, "batch": 24}),
]
OWN_BASE = 500.0
OURS = ENCODINGS | {"own RoPE": Encoding(turn=lambda x: posenc.rope(x, base=OWN_BASE))}


def toy(weights, name, causal, fused):
    if name == "own RoPE":
        return Toy(weights, "RoPE", causal, fused, base=OWN_BASE)
    return Toy(weights, name, causal, fused)


def in_pytorch(task, name, fused, *, layers, causal, steps, batch, seed=0):
    """From the same weights as ours, on the same batches."""
    rng = np.random.default_rng(seed)
    weights = initial_weights(rng, layers, task.choices)
    return toy(weights, name, causal, fused).fit(task, rng, steps, batch)


def our_loss(model, tokens, answers):
    scores = training.forward(model.weights, tokens, model.encoding, model.causal)[0]
    scores, right = scores[answers != -1], answers[answers != -1]
    return np.mean(np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(right)), right])


def differences(task, name, fused, settings):
    """Between the two sides, as shares: in the loss, in a gradient, and after 10 steps of each."""
    short = settings | {"steps": 10}
    model = training.train(task, OURS[name], **short)
    tokens = task.draw(np.random.default_rng(1), settings["batch"], 16)
    answers = task.answers(tokens)
    loss = our_loss(model, tokens, answers)
    totals = {key: np.zeros_like(array) for key, array in model.weights.items()}
    add_gradient(totals, model.weights, tokens, answers, model.encoding, model.causal)

    theirs = toy(model.weights, name, model.causal, fused)
    their_loss = theirs.loss(tokens, answers)
    their_loss.backward()
    gradient = max(
        np.abs(totals[key] / (answers != -1).sum() - slope).max() / np.abs(slope).max()
        for key, slope in theirs.gradients().items()
    )
    later = in_pytorch(task, name, fused, **short).loss(tokens, answers)
    return abs(their_loss.item() / loss - 1), gradient, abs(later.item() / loss - 1)


def check_agreement():
    cases = [(task, name, LESSON) for task in (COPY, WHICH_LAST) for name in ENCODINGS]
    found = [
        differences(task, name, fused, settings)
        for task, name, settings in cases + ONE_MODEL
        for fused in (False, True)
    ]
    header("largest relative difference in", "the loss", "a gradient", "the loss after 10 steps")
    row("ours and PyTorch", *map(float, np.max(found, axis=0)))
    assert np.max(found) < 1e-3


def race(ours, theirs):
    """Our milliseconds, and those of PyTorch's faster form of attention."""
    work = {"ours": ours, "plain": partial(theirs, False), "fused": partial(theirs, True)}
    took = in_turn(work, rounds=1, calls=3, rest=0.05)
    return took["ours"], min(took["plain"], took["fused"])


def three_seeds(task, name, fused, **settings):
    return [in_pytorch(task, name, fused, seed=seed, **settings) for seed in range(3)]


def contest(task, layers):
    settings = LESSON | {"layers": layers}
    took = [
        race(
            partial(training.contest, task, {name: name}, **settings),
            partial(three_seeds, task, name, **settings),
        )
        for name in ENCODINGS
    ]
    ours, theirs = np.mean(took, axis=0) / 3
    leads = [slow / quick for quick, slow in took]
    each = f"{min(leads):.2f}x to {max(leads):.2f}x"
    row(task.name, layers, ours, theirs, f"{theirs / ours:.2f}x", each)


def one_model():
    header("one model", "settings", "ours, ms", "PyTorch, ms", "lead")
    for task, name, settings in ONE_MODEL:
        ours, theirs = race(
            partial(training.train, task, OURS[name], **settings),
            partial(in_pytorch, task, name, **settings),
        )
        said = ", ".join(f"{key}={value}" for key, value in settings.items())
        row(f"{task.name}, {name}", said, ours, theirs, f"{theirs / ours:.2f}x")


def main():
    check_agreement()
    header("lesson 10's contest", "layers", "ours, ms a model", "PyTorch", "lead", "by encoding")
    for task, layers in (COPY, 2), (WHICH_LAST, 2), (WHICH_LAST, 1):
        contest(task, layers)
    one_model()
