"""Small random backbones, laid out on disk as the published ones are."""

import string

import torch
from safetensors.torch import save_file
from tokenizers import ByteLevelBPETokenizer, processors
from transformers import BartConfig, BartForConditionalGeneration, BertConfig, BertForMaskedLM, BertModel
from transformers.models.bart.modeling_bart import BartDecoder

CHARACTERS = "你好我想去故宫长城玩它在哪里北京门票多少钱元谢不客气地址是的价格六十四年建成于，。？！：《》"
WORDS = "model.encoder.embeddings.word_embeddings.weight"
TIED = [WORDS, "model.shared.weight", "model.decoder.embed_tokens.weight", "lm_head.weight"]

_ALPHABET = string.ascii_lowercase + string.digits
_PIECES = ["[PAD]", *(f"[unused{n}]" for n in range(1, 100)), "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_PIECES += [*CHARACTERS, *string.punctuation, *_ALPHABET, *(f"##{letter}" for letter in _ALPHABET)]


def bart_config(vocabulary, width=32, encoder=3, decoder=1, heads=4, positions=512, **tokens):
    sizes = {f"{stack}_ffn_dim": 4 * width for stack in ("encoder", "decoder")}
    sizes |= {f"{stack}_attention_heads": heads for stack in ("encoder", "decoder")}
    sizes |= {"encoder_layers": encoder, "decoder_layers": decoder, "max_position_embeddings": positions}
    return BartConfig(vocab_size=vocabulary, d_model=width, **sizes, **tokens)


def cpt_config(vocabulary=len(_PIECES), **sizes):  # noqa: B008
    return bart_config(vocabulary, **sizes, pad_token_id=0, bos_token_id=101, eos_token_id=102)


def _bert_config():
    return BertConfig(
        vocab_size=len(_PIECES), hidden_size=32, num_hidden_layers=3, num_attention_heads=4, intermediate_size=128
    )


def _shake(model):
    """Biases and norms start as zeros and ones, which would hide a mistake in their use."""
    torch.manual_seed(0)
    for tensor in model.state_dict().values():
        tensor.add_(0.1 * torch.randn_like(tensor))
    return model.eval()


def cpt_parts():
    torch.manual_seed(0)
    encoder = _shake(BertModel(_bert_config(), add_pooling_layer=False))
    decoder = _shake(BartDecoder(cpt_config()))
    decoder.embed_tokens.weight = encoder.embeddings.word_embeddings.weight
    return encoder, decoder, torch.randn(1, len(_PIECES))


def write_cpt(folder, without=(), pickled=False):
    encoder, decoder, bias = cpt_parts()
    tensors = encoder.state_dict(prefix="model.encoder.") | decoder.state_dict(prefix="model.decoder.")
    tensors |= dict.fromkeys(TIED, tensors[WORDS]) | {"final_logits_bias": bias}
    tensors["model.encoder.embeddings.position_ids"] = torch.arange(512)[None]
    tensors = {name: tensor.clone() for name, tensor in tensors.items() if name not in without}
    cpt_config().save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(_PIECES), encoding="utf-8")
    if pickled:
        torch.save(tensors, folder / "pytorch_model.bin")
    else:
        save_file(tensors, folder / "model.safetensors")
    return folder


def write_bert(folder):
    _shake(BertForMaskedLM(_bert_config())).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(_PIECES), encoding="utf-8")
    return folder


def write_bart(folder):
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([" | unanswerable"] * 2, special_tokens=["<s>", "<pad>", "</s>"], show_progress=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    _shake(BartForConditionalGeneration(bart_config(tokenizer.get_vocab_size()))).save_pretrained(folder)
    return folder
