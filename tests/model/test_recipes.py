"""The recipes, through the commands that run them."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from drkqg import DrkqgError
from drkqg.cli import main
from drkqg.model.config import ModelConfig
from drkqg.training import loop, variants
from drkqg.training.recipe import read_recipes
from tests.dusinc import visit, write

ROOT = Path(__file__).parents[2]
PAPER = ROOT / "recipes" / "paper.toml"


@pytest.fixture
def run(capsys):
    def run(*arguments, status="0"):
        with pytest.raises(SystemExit, match=status):
            main(list(map(str, arguments)))
        captured = capsys.readouterr()
        return captured.out if status == "0" else captured.err

    return run


@pytest.fixture
def dusinc(tmp_path):
    write(tmp_path / "train.txt", [visit(place, price) for place in ("故宫", "长城") for price in range(10, 60, 10)])
    write(tmp_path / "dev.txt", [visit("故宫", 60), visit("长城", 4)])
    return tmp_path


@pytest.fixture
def small_recipe(dusinc, tiny_cpt):
    """Writes a recipe for the response module, and gives the arguments that train by it."""

    def arguments(keys):
        path = dusinc / "recipe.toml"
        path.write_text(
            f"""
            module = "response"
            data = [{{ file = "{{data}}/train.txt" }}]
            learning_rate = 2e-3
            warmup_steps = 2
            model.paper_layout = {{}}
            model.response = {{ tuning = "full", knowledge_attention = "doha", pointer = true }}
            {keys}
            """
        )
        return list(map(str, ["train", "--recipe", path, "--data", dusinc, "--backbone", tiny_cpt]))

    return arguments


def logged(folder, name):
    return [event.value for event in EventAccumulator(str(folder / "logs" / "response")).Reload().Scalars(name)]


def test_the_papers_recipe_has_the_papers_settings():
    query, response = read_recipes(PAPER)
    assert (query.epochs, response.epochs) == (3, 2)
    for each in (query, response):
        assert (each.learning_rate, each.batch_size, each.warmup_steps, each.shape.tuning) == (4e-5, 12, 200, "full")
    assert query.model.paper_layout.model_dump() == {"context": 128, "knowledge": 128, "query": 16, "response": 128}


def test_the_papers_recipe_makes_a_model_that_is_served(run, dusinc, tiny_cpt, monkeypatch):
    training = "train", "--recipe", PAPER, "--data", dusinc, "--backbone", tiny_cpt, "--out", dusinc / "model"
    run(*training)
    steps = [json.loads((dusinc / "model" / f"{name}.json").read_text())["steps"] for name in ("query", "response")]
    assert steps == [3 * 2, 2 * 2]  # Twenty examples make two batches.
    flags = "--model", dusinc / "model", "--source", "sample", "--data-dir", dusinc, "--gold-knowledge", "--json"
    figures = json.loads(run("evaluate", dusinc / "dev.txt", *flags))
    assert figures["turns"] == 4
    assert figures["D_F1_char"] > 0

    card = ModelCard.load(dusinc / "model" / "README.md")
    assert (card.data.language, card.data.base_model) == (["zh"], None)  # The Hub refuses a folder as a base model.
    assert "train.txt" in card.text
    assert str(dusinc) not in card.text

    monkeypatch.setattr(loop, "fit", lambda *_, **__: pytest.fail("A finished module was trained again"))
    run(*training)


def test_one_command_trains_the_six_variants_and_prints_both_tables(run, dusinc, tiny_cpt, monkeypatch):
    command = "reproduce", PAPER, "--data", dusinc, "--backbone", tiny_cpt, "--out", dusinc / "runs"
    assert "| doha" not in run(*command, "--only", "query-ours")
    tables = run(*command)
    assert "| By word | Q_F1 | Q_F1_pooled | Q_BLEU-1 | Q_BLEU-2 |" in tables
    assert "| D_DISTINCT-1_char | D_DISTINCT-2_char |" in tables
    assert "| echo | 0.400 [0.400, 0.400] |" in tables
    assert all(f"| {row} |" in tables for row in ("equation-3 minus plain", "ours minus plain", "doha-copy minus doha"))

    shapes = {folder.name: ModelConfig.read(folder) for folder in (dusinc / "runs").iterdir()}
    assert {name: shape.query.time_aware for name, shape in shapes.items() if name.startswith("query")} == {
        "query-plain": "off",
        "query-equation-3": "product",
        "query-ours": "bias",
    }
    responses = {name: shape.response for name, shape in shapes.items() if name.startswith("response")}
    assert {name: (shape.knowledge_attention, shape.pointer) for name, shape in responses.items()} == {
        "response-plain": (False, False),
        "response-doha": ("doha", False),
        "response-doha-copy": ("doha", True),
    }

    monkeypatch.setattr(variants, "fit", lambda *_, **__: pytest.fail("A finished variant was trained again"))
    assert run(*command) == tables
    assert "has no variant best" in run(*command, "--only", "best", status="2")


def test_two_processes_reach_the_loss_of_one(run, small_recipe, tmp_path):
    # Of the fourteen examples that are not held out, one is left for a batch in which a process has nothing to do.
    write(tmp_path / "train.txt", [visit("故宫", price)[:2] for price in range(20)])
    command = [*small_recipe("batch_size = 13\nepochs = 6\nvalidation_percent = 25"), "--log-with", "tensorboard"]
    run(*command, "--out", tmp_path / "one")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port} -m drkqg"
    two = [sys.executable, *launch.split(), *command, "--out", tmp_path / "two"]
    printed = subprocess.run(two, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout
    assert printed.splitlines().count(str(tmp_path / "two")) == 1

    tolerance = 0.02 if loop._has_bf16() else 1e-4
    for name in ("loss", "validation_loss"):
        assert logged(tmp_path / "two", name) == pytest.approx(logged(tmp_path / "one", name), rel=tolerance)
    losses = logged(tmp_path / "two", "loss")
    assert len(losses) == 12
    assert losses[-1] < 0.9 * losses[0]


def test_a_killed_run_resumes_to_the_same_weights(run, small_recipe, tmp_path):
    command = small_recipe("batch_size = 4\nepochs = 8\ncheckpoint_every = 3\ndropout = 0.1")
    checkpoint = tmp_path / "killed" / "response.checkpoint"
    with subprocess.Popen([sys.executable, "-m", "drkqg", *command, "--out", checkpoint.parent], cwd=ROOT) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert checkpoint.exists()
    assert not (tmp_path / "killed" / "response.safetensors").exists()
    for name in ("killed", "whole"):
        run(*command, "--out", tmp_path / name)
    killed, whole = (load_file(tmp_path / name / "response.safetensors") for name in ("killed", "whole"))
    torch.testing.assert_close(killed, whole, rtol=0, atol=0)


def test_fine_tuning_keeps_a_module_that_the_file_has_nothing_for(run, dusinc, tiny_bert):
    first, second = dusinc / "first", dusinc / "second"
    run("train", dusinc / "train.txt", "--backbone", tiny_bert, "--passes", 0.2, "--out", first)
    (dusinc / "fixes.jsonl").write_text(json.dumps({"turns": [{"user": "它在哪里", "query": "故宫地址"}]}))
    recipe = ROOT / "recipes" / "fine-tune.toml"
    run("train", dusinc / "fixes.jsonl", "--recipe", recipe, "--start-from", first, "--out", second)
    same = [
        (first / name).read_bytes() == (second / name).read_bytes()
        for name in ("query.safetensors", "response.safetensors", "drkqg.json")
    ]
    assert same == [False, True, True]


def test_a_tracker_that_is_missing_is_named(run, small_recipe, tmp_path):
    assert "abacus is not installed" in run(*small_recipe(""), "--log-with", "abacus", "--out", tmp_path, status="2")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('model.query.tuning = "full"\n[query]', "needs its own learning_rate"),
        ("[query.variants]\nwide = { ranks = 64 }", "ranks"),
        ("[response]\nepochs = 0", "epochs"),
    ],
)
def test_a_mistake_in_a_recipe_for_both_modules_is_named(tmp_path, keys, cause):
    (tmp_path / "recipe.toml").write_text(keys)
    with pytest.raises(DrkqgError, match=cause):
        read_recipes(tmp_path / "recipe.toml")
