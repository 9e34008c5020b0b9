"""Tiny encoders with random weights, so that no test downloads anything."""

import string

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

WORDS = """the mayor of leeds met her father cook in rome ada byron left new york times read a
saw van and then it rained word il binds gene""".split()  # noqa: SIM905
SPECIALS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]"]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
FAMILY_SETTINGS = {
    "distilbert": {"hidden_dim": 64},
    "electra": {"intermediate_size": 64, "embedding_size": 16},
    "longformer": {"intermediate_size": 64, "attention_window": [8, 16]},
    "deberta-v2": {  # as DeBERTa-v3 is set
        "intermediate_size": 64,
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "position_biased_input": False,
        "norm_rel_ebd": "layer_norm",
        "share_att_key": True,
    },
    "modernbert": {
        "intermediate_size": 64,
        "num_hidden_layers": 3,
        "local_attention": 8,
        "global_attn_every_n_layers": 2,
        "bos_token_id": 2,
        "eos_token_id": 3,
        "cls_token_id": 2,
        "sep_token_id": 3,
    },
}


def save_encoder(folder, family="bert", max_positions=512, dtype=torch.float32, **sizes):
    letters = string.ascii_lowercase + string.digits + string.punctuation + "京都大学に行く。"
    pieces = dict.fromkeys([*SPECIALS, *WORDS, *letters, *(f"##{letter}" for letter in letters)])
    vocab = {piece: i for i, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = dict(zip(["unk_token", "pad_token", "cls_token", "sep_token"], SPECIALS, strict=True))
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=512, **names)
    wrapped.save_pretrained(folder)
    config = AutoConfig.for_model(
        family,
        vocab_size=len(vocab),
        pad_token_id=1,
        max_position_embeddings=max_positions,
        **{**SIZES, **FAMILY_SETTINGS.get(family, {"intermediate_size": 64}), **sizes},
    )
    torch.manual_seed(0)
    model = AutoModel.from_config(config)
    with torch.no_grad():
        # As in a trained encoder, a piece weighs more than its position.
        model.get_input_embeddings().weight *= 10
    model.to(dtype).save_pretrained(folder)
    return str(folder)
