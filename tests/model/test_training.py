import json
import random
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from drkqg import DrkqgError, Pipeline
from drkqg.cli import main
from drkqg.dialogue import Dialogue, Passage, Turn
from drkqg.model.config import Lengths, ModelConfig, ModuleConfig
from drkqg.retrieval.sample import sample
from drkqg.training import loop, noise, processes
from drkqg.training.examples import ExampleMaker
from drkqg.training.recipe import Ingredient, Recipe, read_recipes

ROOT = Path(__file__).parents[2]
MOON = Passage(title="Moon", text="The Moon is Earth's only natural satellite.")
DIALOGUE = Dialogue(
    turns=[
        Turn(
            user="What orbits us?",
            query="What orbits Earth?",
            knowledge=[MOON],
            response="It is the Moon, of course.",
            answers=["Moon"],
        ),
        Turn(user="thanks", query="", response="You're welcome!"),
        Turn(user="who owns it", query="who owns the Moon", answerable=False),
        Turn(user="hm", query="hm", response="A model wrote this.", status="chat"),
    ],
    passages=[MOON],
)


@pytest.fixture
def recipe(tmp_path, tiny_backbone):
    file = tmp_path / "dialogues.jsonl"
    file.write_text(DIALOGUE.model_dump_json() + "\n")
    return Recipe(
        module="response",
        data=[Ingredient(file=str(file), passes=8)],
        model=ModelConfig(backbone=str(tiny_backbone)),
        batch_size=2,
        warmup_steps=1,
        validation_percent=0,
        checkpoint_every=4,
    )


def examples(vocabulary, module, source=None, **options):
    maker = ExampleMaker([DIALOGUE], Ingredient(file="", **options), vocabulary, source, random.Random(0))
    return {vocabulary.decode(made.target): vocabulary.decode(made.context) for made in maker.make(module)}


def test_targets_come_from_labels_and_never_from_a_models_own_turn(vocabulary):
    assert set(examples(vocabulary, "query")) == {"what orbits Earth", "", "who owns the Moon"}
    expected = {"Moon | It is the Moon, of course.", "You're welcome!", "unanswerable"}
    assert set(examples(vocabulary, "response")) == expected


def test_an_example_with_its_answer_removed_does_not_hold_it(vocabulary):
    only_first = Dialogue(turns=DIALOGUE.turns[:1])
    ingredient = Ingredient(file="", remove_answer=1, passes=5)
    made = ExampleMaker([only_first], ingredient, vocabulary, sample(), random.Random(0)).make("response")
    assert {vocabulary.decode(example.target) for example in made} == {"unanswerable"}
    assert not any("Moon" in vocabulary.decode(example.knowledge) for example in made)


def test_a_name_is_swapped_throughout():
    turns = [Turn(user="who was curie", response="Curie was a chemist."), Turn(user="her age?", query="Curie's age")]
    first, last = noise.swap_name(turns, "Velmar", random.Random(0))
    assert (first.user, first.response, last.query) == ("who was velmar", "Velmar was a chemist.", "Velmar's age")


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize(("tuning", "rate"), [("adapters", 0.1), ("full", 0.01)])
@pytest.mark.parametrize("backbone", ["tiny_backbone", "tiny_bart", "tiny_cpt", "tiny_bert"])
def test_training_lowers_the_loss(recipe, tmp_path, monkeypatch, request, backbone, tuning, rate, bf16):
    losses, real = [], processes.batch_loss
    monkeypatch.setattr(processes, "batch_loss", lambda *args: losses.append(real(*args)) or losses[-1])
    monkeypatch.setattr(loop, "_has_bf16", lambda: bf16)
    shape = ModuleConfig(tuning=tuning, time_aware="bias", knowledge_attention="doha", pointer=True)
    model = ModelConfig(backbone=str(request.getfixturevalue(backbone)), response=shape, paper_layout=Lengths())
    data = [recipe.data[0].model_copy(update={"passes": 1})]
    changes = {"model": model, "data": data, "epochs": 6, "learning_rate": rate}
    loop.train(recipe.model_copy(update=changes), tmp_path / "out")
    assert len(losses) == 6  # Of one and the same batch.
    assert losses[-1] < 0.95 * losses[0]


def test_an_interrupted_run_resumes_to_the_same_weights(recipe, tmp_path, monkeypatch):
    loop.train(recipe, tmp_path / "whole")
    steps, real = [], loop.set_rates

    def interrupt_once(optimizer, step, *args):
        steps.append(step)
        if len(steps) == 7:
            raise KeyboardInterrupt
        real(optimizer, step, *args)

    monkeypatch.setattr(loop, "set_rates", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        loop.train(recipe, tmp_path / "broken")
    with pytest.raises(DrkqgError, match="other data or settings"):
        loop.train(recipe.model_copy(update={"seed": 1}), tmp_path / "broken")
    loop.train(recipe, tmp_path / "broken")

    assert steps == [*range(7), *range(4, 12)]
    whole, broken = (load_file(tmp_path / run / "response.safetensors") for run in ("whole", "broken"))
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)


def test_a_newly_trained_model_is_served_and_is_fast(recipe, tmp_path):
    for module in ("query", "response"):
        loop.train(recipe.model_copy(update={"module": module}), tmp_path / "first")
    arguments = [recipe.data[0].file, "--start-from", str(tmp_path / "first"), "--out", str(tmp_path / "second")]
    with pytest.raises(SystemExit, match="0"):
        main(["train", *arguments])
    turn = Pipeline("sample", str(tmp_path / "second"), data_dir=tmp_path).reply("the Moon", query="Moon")
    assert turn.status in ("answered", "not_found")
    assert len(list(tmp_path.glob("fast/*/*.onnx"))) == 4


def test_a_file_with_no_labels_is_refused(recipe, tmp_path):
    Path(recipe.data[0].file).write_text(json.dumps({"turns": [{"user": "hello"}]}))
    with pytest.raises(DrkqgError, match="No turn has the labels"):
        loop.train(recipe, tmp_path / "out")


def test_a_mistake_in_a_recipe_is_named(tmp_path):
    (tmp_path / "recipe.toml").write_text('module = "query"\ndata = [{ file = "a", pases = 2 }]')
    with pytest.raises(DrkqgError, match=r"data\.0\.pases"):
        Recipe.read(tmp_path / "recipe.toml")


def test_the_projects_recipes_name_files_that_exist():
    files = {part.file for path in ROOT.glob("recipes/*.toml") for each in read_recipes(path) for part in each.data}
    own = [file for file in files if "{data}" not in file]
    assert own
    assert all((ROOT / file).is_file() for file in own)
