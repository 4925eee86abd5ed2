"""One family, from its code to an entry that has passed on settings that it was not fitted to."""

import itertools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from posenc.configs import Scheme
from posenc.configs.families import Family
from posenc.configs.keys import ABOUT_POSITION
from posenc.configs.words import facts
from posenc.encoders.scaling import KEYS, KNOWN_KEYS, kind_of

from . import recording
from .code import Code, Settings, loaded, saved
from .comparing import Record
from .fitting import faults, first_guess, fitted, read
from .settings import (
    CHOICES,
    one_key_at_a_time,
    other_values,
    own_keys,
    random_settings,
    smallest,
)
from .wording import worded

BATCH = 40  # models that ran, in each round of fitting or of checking
ROUNDS = 8
ROPE_DICTS = ("rope_scaling", "rope_parameters")
ALWAYS_STATED = ("rope_theta", "layer_types", "head_dim")
ABOUT_LAYERS = re.compile(r"block_type|pattern|(attn|attention)_(layer|type|config)")


class NotReproduced(Exception):
    """Why a family is not listed."""


def measured(code: Code) -> tuple[Family, list[Record]]:
    """The entry, and the fresh records that it was held to."""
    first = list(itertools.islice((r for r in records(code, range(-20, 0), []) if r.layers), 3))
    if not first:
        raise NotReproduced(_why_it_does_not_run(code))
    family = worded(code, first_guess(code), first)
    start = _plain_start(code) or first[0]
    tried, untried = _each_own_key(code, start)
    family = _limited_to_defaults(code, family, untried)
    others = [change for change, _ in tried]
    known = [*first, *(record for _, record in tried)]
    in_turn = {repr(each): each for each in one_key_at_a_time(code, start.settings)}
    known += filter(None, map(_ran, in_turn.values()))
    fresh = records(code, range(20 * BATCH), others)
    known += itertools.islice(fresh, BATCH)
    for _ in range(ROUNDS):
        family = _explaining(code, family, known)
        batch = list(itertools.islice(_claimed(family, fresh), BATCH))
        if len(batch) < BATCH:
            raise NotReproduced("too few of its random settings both ran and could be read")
        if not any(_wrong(family, record) for record in batch):
            _check_as_saved(code, family, batch)
            _check_the_window_was_seen(code, batch)
            return worded(code, family, batch), batch
        known += batch
    raise NotReproduced("each round of fresh settings showed a new difference")


def records(code: Code, seeds: range, others: list[Settings]) -> Iterator[Record]:
    for seed in seeds:
        if record := _ran(random_settings(code, seed, others)):
            yield record


def _plain_start(code: Code) -> Record | None:
    """A model that runs, with its windows on and small enough to see, and little else set."""
    window = {"sliding_window": 4, "use_sliding_window": True, "max_window_layers": 2}
    settings = smallest(code, layers=7) | {k: v for k, v in window.items() if code.mentions(k)}
    ran = _ran(settings) or _ran(settings | {"head_dim": 16})
    return ran if ran and ran.layers else None


def _ran(settings: Settings, positions: object = None) -> Record | None:
    try:
        return recording.recorded(settings, positions)
    except Exception:  # random settings often make no model
        return None


def _why_it_does_not_run(code: Code) -> str:
    try:
        recording.recorded(smallest(code))
    except Exception as error:
        return f"no tiny model was recorded ({briefly(error)})"
    return "it did not run on random settings"


def briefly(error: Exception) -> str:
    said = textwrap.shorten(str(error), 90, placeholder=" ...")
    return f"{type(error).__name__}: {said}"


def _claimed(family: Family, fresh: Iterator[Record]) -> Iterator[Record]:
    return (record for record in fresh if faults(family, record) is not None)


def _wrong(family: Family, record: Record) -> list[str]:
    """A file must be read rightly both as it was written and as transformers saves it."""
    if record.saved["model_type"] != record.settings["model_type"]:
        return faults(family, record) or []
    return faults(family, record) or faults(family, record, record.saved) or []


def _each_own_key(code: Code, start: Record) -> tuple[list[tuple[Settings, Record]], list[str]]:
    """Change each key that posenc does not know. Also returns those that could not be tried."""
    tried, untried = [], []
    for key in own_keys(code):
        changes = [{key: value} for value in sorted(other_values(code, key), key=repr)]
        ran = [(change, record) for change in changes if (record := _ran(start.settings | change))]
        tried += ran
        if not ran and (ABOUT_POSITION.search(key) or ABOUT_LAYERS.search(key)):
            untried.append(key)
    return tried, untried


def _limited_to_defaults(code: Code, family: Family, keys: list[str]) -> Family:
    in_rope = code.keys_of_its_rope() - KNOWN_KEYS - {*code.kinds, "mrope_section"}
    only = {key: [None] for key in sorted(in_rope) if key not in family.notes.get("", "")}
    return replace(family, only={**family.only, **only, **{k: _usual(code, k) for k in keys}})


def _usual(code: Code, key: str) -> list[object]:
    declared, made = code.fields.get(key), saved(code.usual).get(key)
    declared = list(declared) if isinstance(declared, tuple) else declared
    return [declared] if made == declared or isinstance(made, list) else [declared, made]


def _explaining(code: Code, family: Family, known: list[Record]) -> Family:
    """Fit the entry. Where no rule fits, find the setting at fault, and make no claim for it."""
    family = fitted(code, family, known)
    for _ in range(3 * ROUNDS):
        if not (wrong := next((record for record in known if _wrong(family, record)), None)):
            return family
        least = _simplest(code, family, wrong)
        known.append(least)
        if not faults(family, least):  # only as transformers saves it
            known.append(replace(least, settings=least.saved))
        family = fitted(code, family, known)
        if _wrong(family, least):
            if len(family.only.get("rope_type", KEYS)) < len(KEYS) - 3:
                raise NotReproduced(f"no rule gives {_wrong(family, least)[0]}")
            family = _without_a_claim(code, family, least)
    raise NotReproduced("each rule that mended one difference made another")


def _simplest(code: Code, family: Family, record: Record) -> Record:
    """Take out each setting that the difference does not need."""
    plain = smallest(code)
    for key in [key for key in record.settings if key not in plain]:
        less = _ran({k: v for k, v in record.settings.items() if k != key}, record.positions)
        if less and _wrong(family, less):
            record = less
    return record


def _without_a_claim(code: Code, family: Family, record: Record) -> Family:
    """Blame a key that posenc does not know, the order of layers, a known key, or the scaling."""
    settings = record.settings
    extra = [key for key in settings if key not in smallest(code)]
    allowed_now = [key for key in extra if settings[key] in family.only.get(key, [settings[key]])]
    suspects = [key for key in allowed_now if _can_be_limited(code, key, settings[key])]
    unknown = [key for key in suspects if key in own_keys(code)]
    order_is_wrong = "layer_types" not in settings and "layer_types" in family.defaults
    order_is_wrong &= faults(family, record, record.saved) == []
    if not unknown and order_is_wrong and family.full != "only_as_listed":
        return replace(family, full="only_as_listed")
    for key in unknown or suspects:
        switches = [value for value in CHOICES.get(key, []) if isinstance(value, bool)]
        usual = _usual(code, key)
        allowed = family.only.get(key) or [*usual, *(v for v in {*switches} if v not in usual)]
        return replace(
            family, only={**family.only, key: [v for v in allowed if v != settings[key]]}
        )
    rope = settings.get("rope_scaling") or settings.get("rope_parameters") or {}
    kind = kind_of(rope) if "factor" in rope else None
    if kind in (allowed := family.only.get("rope_type", KEYS)):
        return replace(family, only={**family.only, "rope_type": [k for k in allowed if k != kind]})
    under = ", ".join(f"{key}={settings[key]}" for key in extra if key not in ROPE_DICTS)
    differs = _wrong(family, record)[0]
    raise NotReproduced(f"no rule gives {differs}" + (f", with {under}" if under else ""))


def _can_be_limited(code: Code, key: str, value: object) -> bool:
    """A size may have its effect at the default too, but beyond the reach of a tiny text."""
    usual = _usual(code, key)
    is_a_size = isinstance(usual[0], int | float) and usual[0] > 1
    return value not in usual and not is_a_size and key not in (*ROPE_DICTS, *ALWAYS_STATED)


def _check_as_saved(code: Code, family: Family, batch: list[Record]) -> None:
    """At full size too, what a file leaves out must be read as what transformers fills in."""
    if sum(read(family, record.saved) is None for record in batch) > len(batch) / 2:
        raise NotReproduced("transformers saves its files with a setting that no rule covers")
    depth = code.names("num_hidden_layers")[-1]
    for more in {}, {depth: 13}, {depth: 70}, {"head_dim": 128}:
        bare = {"model_type": code.model_type, **more}
        try:
            filled_in = saved(loaded(bare))
        except Exception:  # some families cannot have that many layers
            continue
        ours, theirs = read(family, bare), read(family, filled_in)
        if ours and theirs and not alike(ours, theirs):
            raise NotReproduced("its defaults at full size were not reproduced")


def _check_the_window_was_seen(code: Code, batch: list[Record]) -> None:
    masks = (theirs.seen for record in batch for theirs in record.layers)
    if code.fields.get("sliding_window") and all(seen[-1].all() for seen in masks):
        raise NotReproduced("it has a window that is in no mask, and may act through its cache")


def alike(one: Scheme, other: Scheme) -> bool:
    if not (one.exact and other.exact):
        return one.exact == other.exact
    words = [[list(facts(layer)) for layer in scheme.layers] for scheme in (one, other)]
    return words[0] == words[1] and one.max_positions == other.max_positions
