"""`tokenloom run`, and the patch in a program of its own."""

import os
import subprocess
import sys

import pytest

import data
import tiny

WORKERS = """
import multiprocessing, os, sys

def backend():
    from transformers import PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast.from_pretrained(sys.argv[1])
    print(type(tokenizer("the cat")[0]).__module__.split(".")[0], flush=True)

if __name__ == "__main__":
    # Settings that transformers reads as it is imported must still be the program's to make.
    assert not {"transformers", "tokenizers", "huggingface_hub", "numpy"} & {*sys.modules}
    backend()
    for method in multiprocessing.get_all_start_methods()[:2]:
        worker = multiprocessing.get_context(method).Process(target=backend)
        worker.start()
        worker.join()
"""


def python(*arguments, folder=None, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment)


def run(*arguments, **options):
    return python("-m", "tokenloom", "run", *arguments, **options)


@pytest.fixture
def model(tmp_path):
    tiny.bert().save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_the_program_and_its_workers_are_patched(tmp_path, model):
    (script := tmp_path / "script.py").write_text(WORKERS)
    result = run(script, model)
    assert result.stdout.split() == ["tokenloom"] * 3, result.stderr


@pytest.mark.parametrize("program", [["job.py"], ["-m", "job"]])
def test_a_program_sees_what_python_would_show_it(tmp_path, program):
    source = "import sys\nprint(__name__, sys.argv, sys.path)\nsys.exit(7)"
    (tmp_path / "job.py").write_text(source)
    arguments = [*program, "--help", "-m", "--epochs=3", "-q", "a b", "--", "-h"]
    ours, plain = run(*arguments, folder=tmp_path), python(*arguments, folder=tmp_path)
    assert (ours.returncode, ours.stdout, ours.stderr) == (7, plain.stdout, "")


def test_another_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.customized = True")
    (tmp_path / "job.py").write_text("import sys\nprint(sys.customized)")
    result = run("job.py", folder=tmp_path, PYTHONPATH=str(tmp_path))
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_a_missing_script_is_named(tmp_path):
    result = run("none.py", folder=tmp_path)
    assert result.returncode == 2
    assert "none.py" in result.stderr


def test_the_example(model):
    result = python(data.ROOT / "examples/python/patch_transformers.py", model)
    assert "the same as before: True" in result.stdout, result.stderr
