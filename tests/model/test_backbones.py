"""Each backbone against transformers' own arithmetic, and the mechanisms on each."""

import shutil

import pytest
import torch
from transformers import BartForConditionalGeneration, T5Config, T5ForConditionalGeneration

from drkqg import DrkqgError, Passage, Turn
from drkqg.model.adapters import save_adapters
from drkqg.model.backbone import load_backbone
from drkqg.model.batched import write_greedily
from drkqg.model.config import MODULES, Lengths, ModelConfig, ModuleConfig
from drkqg.model.cpt import Cpt
from drkqg.model.decoding import Decoding
from drkqg.model.loading import load_model
from drkqg.model.network import Inputs, Network
from drkqg.model.paper_layout import paper_prompt
from drkqg.model.plain import PlainEngine
from drkqg.model.tokens import END, PAD, Vocabulary
from tests.model import tiny

TEXT, WRITTEN = [110, 111, 112, 113], [112, 113, 120]
ALL_MECHANISMS = ModuleConfig(frozen_encoder_layers=0, time_aware="bias", knowledge_attention="doha", pointer=True)
HISTORY = [Turn(user="我想去故宫玩", query="故宫", response="它在北京。"), Turn(user="好的", query="", response="好")]
KNOWLEDGE = [Passage(title="故宫", text="门票六十元")]


@pytest.fixture(params=["tiny_backbone", "tiny_bart", "tiny_cpt", "tiny_bert"])
def folder(request):
    return request.getfixturevalue(request.param)


@torch.no_grad()
def our_probabilities(folder, config=None, **options):
    """In the backbone's numbering."""
    vocabulary = Vocabulary(folder)
    network = Network(load_backbone(str(folder), device_map="cpu", **options), config or ModuleConfig())
    context = torch.tensor([[*vocabulary.opening, *TEXT, END, PAD]])
    inputs = Inputs(context, torch.zeros_like(context), context[:, 2:])
    ours = network.step(torch.tensor([[PAD, *WRITTEN]]), inputs, network.read(inputs)).probabilities
    return ours[..., torch.tensor(vocabulary.to_backbone(range(ours.shape[2]))).argsort()]


@torch.no_grad()
def test_bart_is_transformers_bart(tiny_bart):
    stock = BartForConditionalGeneration.from_pretrained(tiny_bart)
    logits = stock(torch.tensor([[0, *TEXT, 2]]), decoder_input_ids=torch.tensor([[2, 0, *WRITTEN]])).logits
    torch.testing.assert_close(our_probabilities(tiny_bart), logits[:, 1:].softmax(-1))


@torch.no_grad()
def test_a_t5_without_gates_is_transformers_t5(tiny_backbone, tmp_path):
    stock = T5ForConditionalGeneration(
        T5Config(vocab_size=200, d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4)
    ).eval()
    stock.save_pretrained(tmp_path)
    shutil.copy(tiny_backbone / "tokenizer.json", tmp_path)
    logits = stock(torch.tensor([[*TEXT, 1]]), decoder_input_ids=torch.tensor([[0, *WRITTEN]])).logits
    torch.testing.assert_close(our_probabilities(tmp_path), logits.softmax(-1))


@pytest.mark.parametrize(
    "options", [{}, {"pickled": True}, *({"without": set(tiny.TIED) - {kept}} for kept in tiny.TIED)]
)
@torch.no_grad()
def test_cpt_reads_below_its_top_layers_with_token_types_of_one(tmp_path, options):
    encoder, decoder, bias = tiny.cpt_parts()
    source = torch.tensor([[101, *TEXT, 102]])
    read = encoder(source, token_type_ids=torch.ones_like(source), output_hidden_states=True).hidden_states[-2]
    hidden = decoder(torch.tensor([[102, 101, *WRITTEN]]), encoder_hidden_states=read).last_hidden_state
    logits = hidden @ decoder.embed_tokens.weight.T + bias
    torch.testing.assert_close(our_probabilities(tiny.write_cpt(tmp_path, **options)), logits[:, 1:].softmax(-1))


def test_cpt_base_has_its_published_parameter_count():
    with torch.device("meta"):
        cpt = Cpt(tiny.cpt_config(51_271, width=768, encoder=12, decoder=2, heads=12, positions=1024))
    assert cpt.num_parameters() == 144_913_152


def test_cpt_in_eight_bits_stays_close(tiny_cpt):
    assert 0 < (our_probabilities(tiny_cpt, eight_bit=True) - our_probabilities(tiny_cpt)).abs().sum(2).max() < 0.1


def test_what_is_not_a_whole_backbone_is_refused(tmp_path):
    with pytest.raises(DrkqgError, match=r"config\.json is missing"):
        load_backbone(str(tmp_path))
    with pytest.raises(DrkqgError, match=r"lacks model\.decoder\.layers\.0\.fc1\.weight"):
        load_backbone(str(tiny.write_cpt(tmp_path, without=["model.decoder.layers.0.fc1.weight"])))
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(DrkqgError, match="is a gpt2"):
        load_backbone(str(tmp_path))


@torch.no_grad()
def test_doha_is_a_copy_of_the_pretrained_cross_attention_over_the_knowledge(tiny_bart):
    backbone = load_backbone(str(tiny_bart), device_map="cpu")
    network = Network(backbone, ModuleConfig(tuning="full", knowledge_attention="doha"))
    layer, stock = network.decoder[0], backbone.model.decoder.layers[0]
    calls = []
    layer.knowledge.register_forward_hook(lambda _, inputs, output: calls.append((inputs[0], output)))
    context, knowledge = torch.tensor([[2, *TEXT, END]]), torch.tensor([[2, *TEXT[:2], END]])
    inputs = Inputs(context, torch.zeros_like(context), knowledge)
    network.step(torch.tensor([[PAD, *WRITTEN]]), inputs, network.read(inputs))

    hidden, output = calls[-1]
    alone = backbone.model.encoder(torch.tensor([[0, *TEXT[:2], 2]])).last_hidden_state  # Equation 6
    torch.testing.assert_close(output, stock.encoder_attn_layer_norm(hidden + stock.encoder_attn(hidden, alone)[0]))
    assert layer.knowledge.q.frozen.weight is not layer.context.q.frozen.weight


def test_a_padded_batch_writes_what_drafted_decoding_does(folder):
    torch.manual_seed(0)
    network = Network(load_backbone(str(folder), device_map="cpu"), ALL_MECHANISMS)
    for parameter in network.trainable().values():
        torch.nn.init.normal_(parameter, std=0.3)
    vocabulary = Vocabulary(folder)
    prompts = [paper_prompt(vocabulary, Lengths(), "多少钱", HISTORY[:n], KNOWLEDGE[:n]) for n in range(3)]
    alone = [[token.id for token in Decoding(PlainEngine(network), prompt, [END]).tokens(8)] for prompt in prompts]
    assert write_greedily(network, prompts, 8) == [
        p.spelling.decode(row) for p, row in zip(prompts, alone, strict=True)
    ]
    assert any(map(vocabulary.decode, alone))


@pytest.mark.parametrize("layout", [None, Lengths(response=8)])
def test_separate_backbones_are_served_on_the_plain_path(tiny_bart, tiny_cpt, tmp_path, layout):
    response = ModuleConfig(backbone=str(tiny_cpt), tuning="full", pointer=True)
    config = ModelConfig(backbone=str(tiny_bart), response=response, paper_layout=layout, decline_above=1)
    config.write(tmp_path)
    for module in MODULES:
        backbone = load_backbone(config.backbone_of(module), device_map="cpu")
        save_adapters(Network(backbone, getattr(config, module)), tmp_path, module)
    model = load_model(str(tmp_path), device_map="cpu", cache=tmp_path / "fast")
    assert model.write_query("多少钱", HISTORY, force_search=True).text
    assert all(isinstance(text, str) for text in model.write_reply("多少钱", HISTORY, "故宫", KNOWLEDGE).sentences)
    assert not (tmp_path / "fast").exists()
    with pytest.raises(DrkqgError, match="--8bit is for models with adapters"):
        load_model(str(tmp_path), eight_bit=True)


def test_the_papers_layout_keeps_the_latest_context_and_the_first_knowledge(tiny_cpt):
    vocabulary = Vocabulary(tiny_cpt)

    def shown(tokens):
        return "".join({END: "/", vocabulary.opening[0]: "^"}.get(token) or vocabulary.piece(token) for token in tokens)

    query = paper_prompt(vocabulary, Lengths(), "多少钱", HISTORY, None)
    assert shown(query.context) == "^我想去故宫玩/故宫/它在北京。/好的//好/多少钱/"
    assert query.ages == [2] * 17 + [1] * 6 + [0] * 4
    response = paper_prompt(vocabulary, Lengths(context=7, knowledge=7), "多少钱", HISTORY, KNOWLEDGE)
    assert (shown(response.knowledge), shown(response.context)) == ("^故宫:门票/", "^故宫:门票/好/多少钱/")


@pytest.mark.parametrize("text", ["它在北京，门票60.5元。", "“故宫”是 The Palace Museum", "龘 [SEP] 长城 地址"])
def test_word_pieces_come_back_as_the_prompt_has_them(tiny_cpt, text):
    spelling = Vocabulary(tiny_cpt).spelling([text])
    assert END not in spelling.encode(text)
    assert spelling.decode(spelling.encode(text)) == text


def test_new_chinese_has_no_spaces_between_characters(tiny_cpt):
    spelling = Vocabulary(tiny_cpt).spelling([])
    assert spelling.decode([*spelling.encode("门票是 60.5 元 ， ok go 。"), END]) == "门票是60.5元，ok go。"
