"""The part of an entry that is written, not measured: its name, and the words of its notes."""

import re
from dataclasses import replace

from posenc.configs.families import Family

from .code import Code
from .comparing import Record
from .fitting import changed, key

# Where the name of the config class would be hard to recognise.
NAMES = {
    "gpt_neox": "GPT-NeoX",
    "gptj": "GPT-J",
    "gpt_oss": "gpt-oss",
    "glm": "GLM-4",
    "glm4": "GLM-4",
    "glm4_moe": "GLM-4 MoE",
    "deepseek_v2": "DeepSeek-V2",
    "deepseek_v3": "DeepSeek-V3",
    "deepseek_v32": "DeepSeek-V3.2",
    "ernie4_5_moe": "Ernie 4.5 MoE",
    "minimax_m2": "MiniMax-M2",
    "mllama_text_model": "Llama 3.2 Vision",
    "cwm": "CWM",
    "glm4v_moe_text": "GLM-4V MoE",
    "glm4v_text": "GLM-4V",
    "glm_moe_dsa": "GLM MoE DSA",
    "lfm2": "LFM2",
    "lfm2_moe": "LFM2 MoE",
    "olmo": "OLMo",
    "olmo2": "OLMo 2",
    "phimoe": "Phi-MoE",
    "qwen2_moe": "Qwen 2 MoE",
    "stablelm": "StableLM",
    "phi3": "Phi-3",
    "smollm3": "SmolLM3",
    "modernbert": "ModernBERT",
    "qwen3_moe": "Qwen 3 MoE",
    "qwen3_next": "Qwen3-Next",
    "qwen2_vl_text": "Qwen2-VL",
    "qwen2_5_vl_text": "Qwen2.5-VL",
    "qwen3_vl_text": "Qwen3-VL",
    "qwen3_vl_moe_text": "Qwen3-VL MoE",
    "qwen3_5_moe_text": "Qwen 3.5 MoE",
}
FIRST_CODE = {"phi3": "modeling_phi3", "deepseek_v3": "modeling_deepseek"}
# Said of a family if every tiny model of it had the trait.
TRAITS = {
    "normed": "Queries and keys are normalised before they turn, which rotate does not do.",
    "sink": "Each head has a learned sink: one more score in its softmax, with no token.",
    "indexed": "In a long text, a learned indexer chooses among the keys that a layer may see. "
    "Its choice, and its own use of position, are not described here.",
    "mixed": "Beside attention, its layers mix neighbouring tokens by a convolution or a "
    "recurrence, which also tells them of order.",
    "capped": "The scores are then capped by tanh, which score_scale leaves out.",
}
# Said if the file sets the key, in a family that has it.
BY_KEY = {
    "attn_logit_softcapping": "score_scale leaves out attn_logit_softcapping, "
    "{attn_logit_softcapping}, which asks for scores to be capped by tanh.",
    "num_kv_shared_layers": "The last {num_kv_shared_layers} layers reuse the turned keys of an "
    "earlier layer of their kind.",
    "key_multiplier": "Keys are multiplied by key_multiplier, {key_multiplier}, before they turn. "
    "Neither rotate nor score_scale includes that.",
    "ple_layer_ids": "The layers of ple_layer_ids also get embeddings of runs of tokens, which "
    "tell them of order.",
    "rope_interleave": "transformers reorders the turned channels of queries and keys alike, "
    "which changes no score. rotate leaves them in place.",
    "attn_temperature_tuning": "In layers without RoPE, the query at position p is multiplied by "
    "1 + {attn_scale} × ln(1 + floor((p + 1) / {floor_scale})) (attn_temperature_tuning). "
    "Neither rotate nor score_scale includes that.",
}
NORM_SWITCHES = ("use_qk_norm", "qk_layernorm")
LLAMA4_NORM = (
    "After they turn, queries and keys are scaled to a mean square of 1 (use_qk_norm). rotate "
    "does not do that."
)
LATE_QUERIES = (
    "The query at position p is multiplied by 1 + llama_4_scaling_beta × ln(1 + floor(p / "
    "original_max_position_embeddings)). Neither rotate nor score_scale includes that."
)


def name_of(code: Code) -> str:
    """From Gemma3TextConfig to "Gemma 3"."""
    name = re.sub(r"(Text)?(Model)?Config$", "", code.config_class.__name__)
    name = re.sub(r"^([A-Z][a-z]+)(\d[\d_]*)$", r"\1 \2", name)
    return NAMES.get(code.model_type, re.sub(r"(?<=\d)_(?=\d)", ".", name))


def worded(code: Code, family: Family, records: list[Record]) -> Family:
    notes = {name: note for name, note in BY_KEY.items() if name in code.fields}
    if code.model_type == "llama4_text":
        notes = {"use_qk_norm": LLAMA4_NORM, **notes}
    traits = set.intersection(*(record.traits for record in records if record.layers))
    if "attn_logit_softcapping" in notes:
        traits.discard("capped")
    if "normed" not in traits:
        notes = {name: TRAITS["normed"] for name in NORM_SWITCHES if name in code.fields} | notes
    always = [note for trait, note in TRAITS.items() if trait in traits]
    if "qk_rope_head_dim" in code.fields and family.turns != "no_layer":
        always.append("All heads share the turned channels of a key.")
    if family.scale == "no_scale" and "normed" not in traits:
        always.append("Any scaling of queries or keys before they turn is not in score_scale.")
    if code.model_type == "diffusion_gemma_text":
        always.append("The layers listed are the encoder's. Its decoder looks both ways.")
    if code.mentions("llama_4_scaling_beta"):
        always.append(LATE_QUERIES)
    told = {*notes, *re.findall(r"{(\w+)}", " ".join(notes.values()))} - family.defaults.keys()
    family = changed(family, {name: key(code, name) for name in sorted(told - {"rope_interleave"})})
    if always:
        notes = {"": " ".join(always), **notes}
    first_code = FIRST_CODE.get(code.model_type)
    return replace(family, name=name_of(code), notes=notes, first_code=first_code)
