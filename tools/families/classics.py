"""Families from before RoPE. Their rules are written here, and their defaults are read from
transformers. tests/configs/test_classics.py holds their words to the real models."""

from posenc.configs.families import Family

from .code import Code, Settings
from .fitting import changed, key
from .settings import SIZES

ENCODER: Settings = {"is_causal": (False, [])}
BERT: Settings = {
    "is_decoder": (False, ["is_decoder"]),
    "only": {"position_embedding_type": [None, "absolute"]},
}
T5: Settings = ENCODER | {
    "scale": "no_scale",
    "head": "stated_head",
    "max_position_embeddings": (None, ["max_position_embeddings", "n_positions"]),
}
BUCKETS = ["head_dim", "relative_attention_num_buckets", "relative_attention_max_distance"]
DEBERTA = ["relative_attention", "position_biased_input", "pos_att_type", "max_relative_positions"]
GPT2 = ["scale_attn_weights", "scale_attn_by_inverse_layer_idx"]
IMAGE = ["image_size", "patch_size"]

SPLIT = (
    "Fixed sinusoids, with all the sines first, are added to the embeddings of the encoder and of "
    "the decoder, once each. The layers listed are the encoder's.\n"
    'posenc.sinusoidal_position_encoding(n, {hidden_size}, layout="split")'
)
WHISPER = (
    "The encoder adds fixed sinusoids to its frames of sound. The decoder adds a learned table of "
    "shape ({max_target_positions}, {hidden_size}) to its tokens. The layers listed are the "
    "encoder's.\n"
    "posenc.sinusoidal_position_encoding(  # the encoder\n"
    '    {max_position_embeddings}, {hidden_size}, layout="split", spacing="endpoint")\n'
    "posenc.learned_position_encoding(table, n)  # the decoder"
)
BIAS = (
    "A learned bias for each bucket of offsets is added to the scores. The layers listed are the "
    "encoder's. The decoder has its own weight, with bidirectional=False, and attention from it "
    "to the encoder has no bias.\n"
    "weight.T[:, posenc.t5_buckets(n, num_buckets={relative_attention_num_buckets}, "
    "max_distance={relative_attention_max_distance})]"
)
FRAMES: Settings = {"max_position_embeddings": (1500, ["max_source_positions"])}

# A name; words, or a function of posenc/configs/classics.py; more keys; and other rules.
CLASSICS: dict[str, tuple[str, str, list[str], Settings]] = {
    "gpt2": ("GPT-2", "learned", GPT2, {"scale": "gpt2_scale"}),
    "gpt_bigcode": ("GPT-BigCode", "learned", GPT2[:1], {"scale": "gpt2_scale"}),
    "bert": ("BERT", "learned", [], BERT),
    "electra": ("ELECTRA", "learned", ["embedding_size"], BERT),
    "albert": ("ALBERT", "learned", ["embedding_size"], BERT | ENCODER),
    "distilbert": ("DistilBERT", "learned_or_sinusoids", ["sinusoidal_pos_embds"], ENCODER),
    "roberta": ("RoBERTa", "learned_after_padding", ["pad_token_id"], BERT),
    "xlm-roberta": ("XLM-RoBERTa", "learned_after_padding", ["pad_token_id"], BERT),
    "camembert": ("CamemBERT", "learned_after_padding", ["pad_token_id"], BERT),
    "opt": ("OPT", "learned_from_row_2", [], {}),
    "bart": ("BART", "learned_from_row_2", ["decoder_layers"], ENCODER),
    "mbart": ("mBART", "learned_from_row_2", ["decoder_layers"], ENCODER),
    "marian": ("Marian", SPLIT, [], ENCODER),
    "pegasus": ("Pegasus", SPLIT, [], ENCODER),
    "whisper": ("Whisper", WHISPER, ["max_target_positions"], ENCODER | FRAMES),
    "vit": ("ViT", "patches", IMAGE, ENCODER),
    "clip_vision_model": ("CLIP's image encoder", "patches", IMAGE, ENCODER),
    "deberta": ("DeBERTa", "disentangled", DEBERTA, ENCODER | {"scale": "deberta_scale"}),
    "deberta-v2": (
        "DeBERTa 2 or 3",
        "disentangled",
        [*DEBERTA, "position_buckets", "conv_kernel_size"],
        ENCODER
        | {
            "scale": "deberta_scale",
            "head": "stated_head",
            "head_dim": (None, ["attention_head_size"]),
            "notes": {
                "conv_kernel_size": "A convolution beside the first layer tells of order too."
            },
        },
    ),
    "t5": ("T5", BIAS, BUCKETS, T5),
    "mt5": ("mT5", BIAS, BUCKETS, T5),
    "bloom": ("BLOOM", "alibi", [], {"hidden_size": (64, ["n_embed", "hidden_size"])}),
    "mpt": (
        "MPT",
        "alibi",
        ["attn_config"],
        {
            "scale": "mpt_scale",
            "max_position_embeddings": (2048, ["max_position_embeddings", "max_seq_len"]),
        },
    ),
}


def written(code: Code) -> Family:
    name, instead, keys, rules = CLASSICS[code.model_type]
    entry: Settings = {each: key(code, each) for each in (*SIZES, *keys)}
    if "encoder_layers" in code.fields:  # their files have a num_hidden_layers too
        entry["num_hidden_layers"] = key(code, "encoder_layers")
    entry["is_causal"] = key(code, "is_causal", True)
    family = Family(name, {}, turns="no_layer", head="equal_head", instead=instead)
    return changed(family, entry | rules)
