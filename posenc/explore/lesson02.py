"""The worked example."""

from .. import denominators, scenes
from ..drawing import Scene, charts
from ._controls import Controls
from ._explorer import Explorer
from ._inputs import last_word, listing, no_words, words_of


def worked_example(
    *, sentence: str = "The cat sat on mat", position: int = 1, dimension: int = 2, d_model: int = 8
) -> Explorer:
    """One cell of a sentence's table, worked out with the numbers put in. Click any cell."""
    controls = Controls()
    controls.text("sentence", "Sentence", sentence)
    controls.d_model(d_model, 12)
    controls.slider("position", "Token position", position, 0, scenes.MOST_WORDS - 1)
    controls.slider("dimension", "Dimension", dimension, 0, 11)

    def view(sentence: str, d_model: int, position: int, dimension: int) -> Scene:
        if not (words := words_of(sentence)):
            return no_words()
        left, height = charts.margin(words), scenes.rows_height(words, 235)
        scene = Scene(height + 95, "a sentence's table, a word to a row")
        panel = scene.panel(left, 40, 765 - left, height)
        table = scenes.sentence_table(panel, words, d_model)
        charts.outline(panel, dimension, position)
        panel.touch = lambda at: {"position": at.y, "dimension": at.x}
        pair, wave = dimension // 2, "cos" if dimension % 2 else "sin"
        denominator = denominators(d_model)[pair]
        scene.readout = (
            f"“{words[position]}” is at position {position}. Dimension {dimension} is the "
            f"{'cosine' if dimension % 2 else 'sine'} of pair i = {pair}.\n"
            f"PE({position}, {dimension}) = {wave}({position} / 10000^(2×{pair}/{d_model})) = "
            f"{wave}({position} / {denominator:.6g}) = {wave}({position / denominator:.6g}) = "
            f"{charts.signed(table[position, dimension])}\n{listing(sentence)}"
        )
        return scene

    return Explorer(
        view,
        controls,
        lambda sentence, d_model, **_: {"position": last_word(sentence), "dimension": d_model - 1},
    )


SHELF, TABS = "Sinusoids", {"Worked example": worked_example}
