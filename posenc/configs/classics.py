"""Schemes older than RoPE. Each function gives the true length, and words with calls below."""

from .keys import Keys, Unmeasured
from .rules import deberta_terms

Told = tuple[int, str]


def learned(keys: Keys, length: int) -> Told:
    return length, _table(keys, length, 0)


def _table(keys: Keys, rows: int, first: int, more: str = "") -> str:
    width = keys.whole("embedding_size" if keys["embedding_size"] else "hidden_size")
    words = f"A learned table of shape {rows, width} is added to the embeddings, once.{more}"
    positions = f"range({first}, n + {first})" if first else "n"
    return f"{words}\nposenc.learned_position_encoding(table, {positions})"


def learned_after_padding(keys: Keys, length: int) -> Told:
    """RoBERTa's max_position_embeddings counts rows, and not positions."""
    first = keys.whole("pad_token_id", 0, length - 2) + 1
    more = f" The first token has row {first}. Padding has row {first - 1}, and is not counted."
    return length - first, _table(keys, length, first, more)


def learned_from_row_2(keys: Keys, length: int) -> Told:
    more = " The first token has row 2."
    if "decoder_layers" in keys.defaults:
        more += " The layers listed are the encoder's. The decoder has a table of its own."
    return length, _table(keys, length + 2, 2, more)


def learned_or_sinusoids(keys: Keys, length: int) -> Told:
    if not keys.flag("sinusoidal_pos_embds"):
        return learned(keys, length)
    return length, (
        "A table that was filled with the 2017 paper's sinusoids is added to the embeddings, once."
        f"\nposenc.sinusoidal_position_encoding(n, {keys.whole('hidden_size')})"
    )


def patches(keys: Keys, length: int) -> Told:
    if not isinstance(keys["image_size"], int) or not isinstance(keys["patch_size"], int):
        raise Unmeasured("It was measured only with one number for image_size and patch_size.")
    side = keys.whole("image_size") // keys.whole("patch_size")
    rows = 1 + side * side
    return rows, (
        f"A learned table of shape {rows, keys.whole('hidden_size')} is added to the embeddings, "
        f"once. Row 0 is the class token's. The {side} × {side} patches follow, row by row.\n"
        f"posenc.learned_position_encoding(table, {rows})"
    )


def alibi(keys: Keys, length: int) -> Told:
    inner = keys.inside("attn_config", alibi=True, alibi_bias_max=8)
    if not inner.flag("alibi") or inner.flag("rope"):
        raise Unmeasured("Its attn_config turns ALiBi off or RoPE on, which was not measured.")
    words = "ALiBi: a penalty for distance is added to the scaled scores."
    arguments = f"{keys.whole('num_attention_heads')}, n"
    if (most := inner.number("alibi_bias_max")) != 8:
        words += " transformers ignores alibi_bias_max, and uses 8."
        arguments += f", max_bias={most:g}"
    if inner["sliding_window_size"] not in (None, -1):
        words += " Its sliding_window_size is not applied."
    return length, f"{words}\nposenc.alibi_bias({arguments})"


def disentangled(keys: Keys, length: int) -> Told:
    absolute = keys.flag("position_biased_input")
    if not keys.flag("relative_attention") or not deberta_terms(keys):
        if not absolute:
            raise Unmeasured("It asks for neither absolute nor relative positions.")
        return length, _table(keys, length, 0)
    farthest = keys.whole("max_relative_positions", -1)
    farthest = farthest if farthest > 0 else length
    half = keys.whole("position_buckets", -1) if keys["position_buckets"] else -1
    span = half if half > 0 else farthest
    meets = {"c2p": "the query", "p2c": "the key"}
    words = (
        f"Each offset picks one of {2 * span:,} learned vectors, and its product with "
        f"{' and with '.join(meets[term] for term in deberta_terms(keys))} is added to the score."
    )
    calls = ["offset = np.subtract.outer(range(n), range(n))  # query less key"]
    if (near := half // 2) > 0:
        words += f" Offsets beyond {near} share vectors, in buckets that widen with distance."
        calls += [
            f"far = np.log(np.maximum(abs(offset) / {near}, 1))",
            f"far = np.ceil({near - 1} * far / np.log({farthest - 1} / {near})).astype(int)",
            f"offset = np.clip(offset, -{near}, {near}) + np.sign(offset) * far",
        ]
    calls.append(f"table[np.clip(offset + {span}, 0, {2 * span - 1})]")
    if absolute:
        words += f" A learned table of {length:,} rows is also added to the embeddings."
    return length, "\n".join([words, *calls])
