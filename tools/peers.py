"""What transformers itself computes. The tests compare with it, live or as stored.

python -m tools.peers    stores a few of its results in tests/data; needs the peers extra
"""

import importlib
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from posenc import language

DATA = Path(__file__).parents[1] / "tests/data"
PYTHIA_SCALINGS = {
    "default": {},
    "linear": {"factor": 2},
    "dynamic": {"factor": 2},
    "yarn": {"factor": 2},
    "llama3": {"factor": 2, "low_freq_factor": 1, "high_freq_factor": 4},
    "longrope": {"factor": 2, "short_factor": [1] * 8, "long_factor": [1, 1, 1, 1.5, 2, 2, 2, 3]},
}


def pythia_scaling(kind):
    """As if trained at 64, so that a short text is past the training length."""
    trained = (
        {"original_max_position_embeddings": 64} if kind in ("yarn", "llama3", "longrope") else {}
    )
    usual = {"rope_type": kind, "rope_theta": 10000.0, "partial_rotary_factor": 0.25}
    return usual | PYTHIA_SCALINGS[kind] | trained


def pythia(kind="default"):
    import torch
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(
        language.REPOSITORY,
        revision=language.files.COMMIT,
        dtype=torch.float32,
        rope_parameters=pythia_scaling(kind),
        max_position_embeddings=64,
    ).eval()


def losses(model, ids):
    import torch

    ids = torch.tensor(ids)
    with torch.inference_mode():
        logits = model(ids[None], use_cache=False).logits[0, :-1]
        return torch.nn.functional.cross_entropy(logits, ids[1:], reduction="none").numpy()


def code_of(model):
    return importlib.import_module(f"transformers.models.{model}.modeling_{model}")


def recipe_inputs():
    """Values for the names that the recipes of docs/models.md use."""
    x = np.sin(np.arange(2 * 3 * 5 * 8)).reshape(2, 3, 5, 8)
    patches = np.array([0, 4, 9, 15, 20])
    return {"n": 5, "d": 12, "h": 2, "w": 7, "x": x, "positions": patches, "rope_theta": 99.0}


def recipe_results():
    """What each model's own code gives for those, under the recipe's name."""
    import torch

    given = SimpleNamespace(**recipe_inputs())
    n, d, x = given.n, given.d, torch.tensor(given.x)

    distilbert = torch.empty(n, d)
    code_of("distilbert").create_sinusoidal_embeddings(n, d, distilbert)
    m2m = code_of("m2m_100").M2M100SinusoidalPositionalEmbedding(99, d, padding_idx=1)

    llama4 = code_of("llama4")  # it keeps the complex numbers of Meta's code
    config = llama4.Llama4TextConfig(head_dim=8, rope_theta=given.rope_theta)
    hands = llama4.Llama4TextRotaryEmbedding(config)(x, torch.arange(n)[None])
    meta, _ = llama4.apply_rotary_emb(x.swapaxes(1, 2), x.swapaxes(1, 2), hands)

    qwen = code_of("qwen2_vl")
    config = qwen.Qwen2VLVisionConfig(embed_dim=16, num_heads=2)
    places = torch.tensor([[patch // given.w, patch % given.w] for patch in given.positions])
    cos, sin = qwen.Qwen2VLVisionRotaryEmbedding(config)(x, places)
    images = [qwen.apply_rotary_pos_emb_vision(q, q, cos, sin)[0] for q in x.swapaxes(1, 2)]

    grid = code_of("vit_mae").build_2d_sinusoidal_position_embedding(given.h, given.w, d)
    results = {
        "The 2017 Transformer, DistilBERT's sinusoids": distilbert,
        "Marian, Pegasus": code_of("marian")
        .MarianSinusoidalPositionalEmbedding(n, d)
        .create_weight(),
        "Whisper's encoder": code_of("whisper").sinusoids(n, d),
        "M2M100": m2m(torch.full((1, n), 5))[0],
        "Llama, with Meta's weights": meta.swapaxes(1, 2),
        "Qwen2-VL's image encoder": torch.stack(images).swapaxes(1, 2),
        "ViT-MAE's checkpoints": grid.roll(d // 2, -1),  # as its initialize_weights does
    }
    return {
        name: result.detach().double().numpy().round(6).tolist() for name, result in results.items()
    }


def store_recipes():
    (DATA / "recipes.json").write_text(json.dumps(recipe_results()) + "\n", encoding="utf-8")


def store():
    import torch
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(language.REPOSITORY, revision=language.files.COMMIT)
    text = language.long_text()[:620] + " naïve 猫 🥳"
    ids, model = tokenizer(text).input_ids, pythia()
    written = model.generate(torch.tensor([ids[:12]]), max_new_tokens=16, do_sample=False)[0, 12:]
    model.set_attn_implementation("eager")
    with torch.inference_mode():
        maps = model(torch.tensor([ids[:12]]), output_attentions=True).attentions
    results = {"text": text, "ids": ids, "written": tokenizer.decode(written)}
    results["last_rows"] = torch.cat(maps)[:3, :, -1].double().numpy().round(4).tolist()
    for kind in PYTHIA_SCALINGS:
        results[kind] = losses(pythia(kind), ids).astype(float).round(3).tolist()
    (DATA / "pythia.json").write_text(json.dumps(results) + "\n", encoding="utf-8")


if __name__ == "__main__":
    store()
    store_recipes()
