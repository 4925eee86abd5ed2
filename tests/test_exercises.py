import dataclasses
import math
import sys
import textwrap
import warnings
from functools import partial

import numpy as np
import pytest

import posenc
from posenc import exercises
from posenc.course import editions
from posenc.exercises import Status, catalogue, check
from posenc.exercises._kinds import Coding, Prediction, Question

ALL = list(catalogue().values())
CODING = [e for e in ALL if isinstance(e, Coding)]
MARKED = [e for e in ALL if not isinstance(e, Question)]
by_name = partial(pytest.mark.parametrize, "exercise", ids=lambda exercise: exercise.name)
encode = posenc.sinusoidal_position_encoding


def eigenvalue_share(table, count):
    values = np.linalg.eigvalsh(np.cov(table.T))
    return values[-count:].sum() / values.sum()


def llama3(frequencies, factor, trained):
    def one(w):
        share = (trained * w / math.tau - 1) / 3
        return w if share > 1 else w / factor if share < 0 else w * (share + (1 - share) / factor)

    return [one(w) for w in frequencies]


def stretched(table, rows):
    places = np.arange(rows)[:, None] * (len(table) - 1) / (rows - 1)
    return np.maximum(1 - np.abs(places - np.arange(len(table))), 0) @ table


def in_float32(position, d):
    speeds = np.exp(np.arange(0, d, 2, dtype=np.float32) * np.float32(-math.log(10000) / d))
    angles = np.float32(position) * speeds
    return np.column_stack([np.sin(angles), np.cos(angles)]).ravel()


def by_way_of_angles(row, offset):
    angles = (
        np.arctan2(row[0::2], row[1::2]) + offset * 1e-4 ** np.linspace(0, 1, len(row), False)[::2]
    )
    return np.column_stack([np.sin(angles), np.cos(angles)]).ravel()


def as_complex_numbers(x, position):
    u, v = np.split(x, 2)
    z = (u + 1j * v) * np.exp(1j * position * 1e-4 ** np.linspace(0, 1, len(u), False))
    return np.concatenate([z.real, z.imag])


def every_other_slope(n):
    if n & (n - 1) == 0:
        return list(np.geomspace(2 ** (-8 / n), 2**-8, n))
    power = 1 << n.bit_length() - 1
    return (every_other_slope(power) + every_other_slope(2 * power)[::2])[:n]


# Right answers that owe nothing to the solutions.
OTHER_ANSWERS = {
    "distinct_outputs": 4,
    "binary_code": lambda p, bits: [p >> k & 1 for k in range(bits)],
    "attention_weights": lambda x: posenc.scaled_dot_product_attention(x, x, x)[1],
    "slipped_exponents": (0.31, 0.69),
    "by_hand": 0.479,
    "encode_position": in_float32,
    "build_table": encode,
    "turning_pairs": 5,
    "read_position": lambda s, c, w: (math.acos(c) if s >= 0 else math.tau - math.acos(c)) / w,
    "fast_frequencies": lambda d, base: posenc.frequencies(d, base=base),
    "first_calm_column": 116,
    "to_interleaved": lambda t: np.stack(np.hsplit(t, 2), axis=2).reshape(t.shape),
    "any_width_table": encode,
    "self_product": 256,
    "shift_encoding": by_way_of_angles,
    "distance_at": lambda k, d: math.dist(*encode([9, 9 + k], d)),
    "times_longer": 32,
    "score_terms": lambda w, p, v, q, mix: np.stack([w, p]) @ mix @ np.stack([v, q]).T,
    "add_positions": posenc.add_position_encoding,
    "padded_positions": lambda m: m * (m @ np.triu(np.ones((m.shape[1],) * 2), 1)),
    "extra_parameters": 5_505_024,
    "stretch_table": stretched,
    "share_held": eigenvalue_share,
    "matching_key": 96,
    "rotate_split": as_complex_numbers,
    "extend_cache": lambda c, k: [*c, *posenc.rope(np.vstack([c, k]))[len(c) :]],
    "head_slopes": every_other_slope,
    "two_way_bias": lambda slope, n: 256 * slope * posenc.alibi_bias(1, n)[0],
    "far_buckets": posenc.t5_buckets(1, 401, query_offset=200)[0, [0, 400]],
    "memoriser_score": 31,
    "percent_right": lambda given, answers: 100 * (given == answers).sum() / (answers >= 0).sum(),
    "look_back_bias": lambda n, back: [[-abs(q - back - k) for k in range(n)] for q in range(n)],
    "raised_base": lambda b, s, d: (s * posenc.denominators(d, base=b)[-1]) ** (1 / (1 - 2 / d)),
    "blend": llama3,
    "first_lost_position": 2049,
    "moved_patch": [2, 15],
    "grid_table": lambda r, c: np.dstack(np.broadcast_arrays(r[:, None], c[None])),
    "patch_coordinates": lambda height, width: list(np.ndindex(height, width)),
}


def defined_by(source, name):
    """What a cell defines, given only a lesson's first cell."""
    names = {"np": np, "posenc": posenc}
    exec(source, names)
    return names[name]


@by_name(MARKED)
def test_right_answers_pass(exercise):
    for answer in defined_by(exercise.source, exercise.name), OTHER_ANSWERS[exercise.name]:
        feedback = check(exercise.name, answer)
        assert feedback.passed, feedback
        feedback.require()


@by_name(MARKED)
def test_each_mistake_gets_its_own_diagnosis(exercise):
    assert len(exercise.mistakes) >= 2
    assert len(exercise.hints) >= 2
    for diagnosis, wrong in exercise.mistakes:
        feedback = check(exercise.name, wrong)
        assert feedback.status is Status.WRONG
        assert feedback.diagnosis.endswith(diagnosis)
        assert diagnosis in repr(feedback)
        with pytest.raises(AssertionError):
            feedback.require()


def test_stubs_and_exercises_match_and_no_stub_passes(notebooks):
    seen = []
    for lesson in editions.lessons():
        found = list(editions.exercise_cells(notebooks[lesson.name]["cells"]))
        assert {type(exercise) for exercise, _, _ in found} == {Coding, Prediction, Question}
        assert {e.planted is None for e, _, _ in found if isinstance(e, Coding)} == {True, False}
        for exercise, stub, _ in found:
            feedback = check(exercise.name, defined_by("".join(stub["source"]), exercise.name))
            assert feedback.status is Status.NOT_ATTEMPTED, feedback
            seen.append(exercise.name)
    assert sorted(seen) == sorted(catalogue())


@by_name(CODING)
def test_hard_coding_the_example_is_noticed(exercise):
    example = exercise.solution(*exercise.cases[0])
    assert "whatever the arguments" in check(exercise.name, lambda *_: example).diagnosis


@by_name(MARKED)
@pytest.mark.parametrize(
    "junk",
    [None, "<b>", {}, [[1], [1, 2]], np.nan, 1j, np.ones((2, 2, 2, 2)), [], 10**400],
    ids=lambda junk: type(junk).__name__,
)
def test_junk_is_explained_and_never_raises(exercise, junk):
    for answer in junk, lambda *_: junk:
        feedback = check(exercise.name, answer)
        assert feedback.status is Status.WRONG
        assert "&lt;b&gt;" in feedback._repr_html_() or "<b>" not in feedback.message


def missing_return(position, d_model):
    encode([position], d_model)


def bad_call(position, d_model):
    return np.concatenate(encode([position], -d_model))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (missing_return, "`return`"),
        (bad_call, "in bad_call:  return np.concatenate(encode([position], -d_model))"),
        (lambda p: p, "TypeError"),
        (lambda p, d: sys.exit(3), "raised SystemExit: 3"),
        (lambda p, d: encode([p], d), "gave shape (1, 4), and it should give shape (4,)"),
        (lambda p, d: np.zeros(d) / 0, "gave nan at index [0]"),
        (lambda p, d: in_float32(p, d).tolist(), "You returned a list"),
        (lambda p, d: encode([p], 4)[0], "the one for d_model=4. Is that value fixed"),
        (
            lambda p, d: encode([p], d, base=1e8)[0],
            "gave 0.0001 at index [2], and it should be 0.00999983",
        ),
    ],
)
def test_what_students_do(answer, expected):
    said = repr(check("encode_position", answer))
    assert expected in said
    assert ".py" not in said


def test_changing_the_input_is_caught_and_spoils_no_later_check():
    def in_place(batch):
        batch += encode(*batch.shape[1:])
        return batch

    for _ in range(2):
        assert "changed its input `batch`" in repr(check("add_positions", in_place))
    assert not catalogue()["add_positions"].cases[0][0].any()


def test_a_new_error_in_a_bug_hunt_counts_as_an_attempt():
    feedback = check("any_width_table", lambda n, d: [][0] if d % 2 else encode(n, d))
    assert feedback.status is Status.WRONG


def test_a_wrong_table_is_drawn_beside_the_right_one():
    feedback = check("build_table", lambda n, d: encode(n, d).T)
    assert [table.shape for table in feedback.tables.values()] == [(4, 5), (5, 4)]
    assert "<img" in feedback._repr_html_()
    assert "color" not in feedback._repr_html_().split("<img")[0]


def test_a_difference_too_small_to_see_is_outlined():
    feedback = check("any_width_table", lambda n, d: encode(n, d) * (np.arange(d) < d - d % 2))
    assert feedback.wrong_cells == [[1, 4], [2, 4]]
    assert feedback._repr_html_() != dataclasses.replace(feedback, wrong_cells=())._repr_html_()


def test_a_question_is_never_marked_right():
    feedback = check("random_codes", "They are not even.")
    assert (feedback.status, feedback.passed) == (Status.UNMARKED, False)
    assert "Model answer" in feedback._repr_html_()


def test_hints_and_solutions_as_plain_text(capsys):
    exercises.hint("binary_code", 2)
    exercises.solution("binary_code")
    assert capsys.readouterr().out.startswith("Hint 2 of 2: Bit number k")
    with pytest.raises(ValueError, match="binary_code"):
        check("binary", None)


@by_name(CODING)
def test_float32_will_do_and_a_hundredth_off_will_not(exercise):
    def narrow(value):
        return np.float32(value) if np.asarray(value).dtype.kind == "f" else value

    def answer(*given):
        return np.float32(exercise.solution(*map(narrow, given)))

    assert check(exercise.name, answer).passed
    assert not check(exercise.name, lambda *given: 1.01 * answer(*given)).passed


def test_a_large_prediction_has_to_be_exact():
    assert not check("extra_parameters", 5_505_025).passed


@pytest.mark.filterwarnings("error")
def test_a_warning_costs_nothing_and_is_shown(capsys):
    def noisy(position, d_model):
        warnings.warn("old <habit>", DeprecationWarning, stacklevel=1)
        print("a note to myself", file=sys.stderr)
        return in_float32(position, d_model)

    feedback = check("encode_position", noisy)
    assert (feedback.passed, capsys.readouterr().err) == (True, "")
    assert feedback.warnings == ("DeprecationWarning: old <habit>", "a note to myself")
    assert "old &lt;habit&gt;" in feedback._repr_html_()


def test_an_edit_that_changes_no_result_is_an_attempt():
    given = textwrap.dedent(catalogue()["attention_weights"].planted)
    edited = defined_by(given.replace("axis=1", "axis=0"), "attention_weights")
    feedback = check("attention_weights", edited)
    assert feedback.status is Status.WRONG
    assert "symmetric" in feedback.diagnosis


def test_an_honest_bug_is_not_taken_for_a_fixed_value():
    def keeps_extra_bits(position, bits):
        return [int(bit) for bit in reversed(f"{position:0{bits}b}")]

    assert "fixed" not in repr(check("binary_code", keeps_extra_bits))


def test_nan_is_no_evidence_for_a_diagnosis():
    def with_squared_length(size):
        return lambda k, d: np.sqrt(2 * size - 2 * np.cos(k * posenc.frequencies(d)).sum())

    assert "to be 1" in check("distance_at", with_squared_length(1)).diagnosis
    assert check("distance_at", with_squared_length(-5)).diagnosis == ""


@pytest.mark.parametrize(
    ("name", "borrowed"),
    [
        ("head_slopes", posenc.alibi_slopes),
        ("padded_positions", lambda mask: posenc.positions_from_mask(mask)),
        ("encode_position", lambda p, d: encode([p], d)[0]),
        ("shift_encoding", lambda e, k: posenc.shift_matrix(k, len(e)) @ e),
        ("rotate_split", lambda x, p: posenc.rope([x], [p], layout="split")[0]),
    ],
)
def test_the_package_is_sent_back_where_the_task_forbids_it(name, borrowed):
    feedback = check(name, borrowed)
    assert (feedback.status, "without the package" in feedback.message) == (Status.WRONG, True)
