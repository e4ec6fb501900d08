"""No password or token is shown, and no fault is taken for a finding."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpucases import catalog, explain
from tpucases.base import printable
from tpucases.base.masking import masked, masked_answer, remember_arguments, without_credentials

KEY = "-----BEGIN KEY-----\nzq1'é\\zq2\nzq\n" + "zq3" * 400 + "\n-----END KEY-----"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at https://me:p%40ss@host/simple", "at https://***@host/simple"),
        ("https://me:p@ss@host:8080/a", "https://***@host:8080/a"),
        ("https://me:p/s#s@host/a", "https://***@host/a"),
        ("git+https://token@host/repo@v1", "git+https://***@host/repo@v1"),
        ("https://host/x.whl?X-Amz-Signature=abc&page=2", "https://host/x.whl?X-Amz-Signature=***&page=2"),
        ("git+https://host:8443/repo@v1", None),
        ("abfss://container@account/data", None),
        ("grpc://10.0.0.2:8470 and me@example.org", None),
    ],
)
def test_an_address_loses_its_credentials_alone(text, expected):
    assert without_credentials(text) == (expected or text)


def test_no_case_has_text_that_would_be_masked():
    assert [case.id for case in catalog.load() if without_credentials(case.source) != case.source] == []


@given(st.lists(st.sampled_from(["http://", "a", ":", "@", "?key=", "/", '"', "\\", "\n", "é"])).map("".join))
def test_json_stays_json(text):
    assert len(json.loads(masked(json.dumps([text, text], indent=1)))) == 2


@pytest.mark.parametrize("spell", [str, repr, ascii, json.dumps, str.encode, lambda key: {"key": key}])
def test_a_secret_is_masked_however_it_is_spelled(monkeypatch, spell):
    monkeypatch.setenv("DEPLOY_KEY", KEY)
    assert "zq" not in masked(f"got {spell(KEY)}")


@pytest.mark.parametrize("mask", [masked, masked_answer])
def test_a_secret_that_holds_an_address_goes_whole(monkeypatch, mask):
    monkeypatch.setenv("STORE_SECRET", secret := "at=https://me:pw@host/ code=zq1")
    assert mask(f"got {secret}") == "got ***"


@pytest.mark.parametrize("mask", [masked, masked_answer, printable])
@pytest.mark.parametrize(
    "text",
    [
        "got zqletters",
        "Max retries exceeded with url: /a/b?code=zq",
        'login(token="zqinthecode") gave 401 for zqinthecode',
        "os.environ['HF_TOKEN'] = 'zqinthecode'",
        "login('hf_" + "zq" * 17 + "')",
    ],
)
def test_one_rule_holds_for_all_that_is_shown(monkeypatch, mask, text):
    monkeypatch.setenv("WANDB_API_KEY", "zqletters")
    assert "zq" not in mask(text)


def test_a_secret_that_is_a_number_leaves_json_whole(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "987123")
    shown = masked_answer(json.dumps({"bytes": 19871230, "shape": [987123], "said": "got 987123"}, indent=1))
    assert json.loads(shown) == {"bytes": 19871230, "shape": [987123], "said": "got ***"}


def test_an_argument_that_only_looks_secret_masks_nothing():
    remember_arguments(["--tokenizer", "zqplain1", "--with", "tiktoken==0.7.10", "--auth", "--zqplain2"])
    assert masked(text := "zqplain1 tiktoken==0.7.10 --zqplain2") == text


def test_a_password_that_is_a_word_leaves_answers_whole(tpucases):
    plain = tpucases("show", "fake_param", "--json").stdout
    assert tpucases("show", "fake_param", "--json", env={"DB_PASSWORD": "tensorflow"}).stdout == plain


@pytest.mark.parametrize(
    "code",
    [
        "raise OSError(repr(key))",
        "raise OSError('x' * 590 + key)",
        "raise OSError('x' * 990 + key)",
        "print('x' * 990 + repr(key), flush=True); os._exit(1)",
        "print(repr(key) + 'x' * 63_900, flush=True); os._exit(1)",
    ],
)
def test_doctor_masks_before_it_cuts(tpucases, tmp_path, code):
    (tmp_path / "tensorflow.py").write_text(f"import os; key = os.environ['DEPLOY_KEY']; {code}")
    done = tpucases("doctor", env={"DEPLOY_KEY": KEY, "PYTHONPATH": str(tmp_path)})
    assert "does not import" in done.stdout and "zq" not in done.stdout + done.stderr


def test_explain_masks_before_it_cuts(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "zq" * 10)
    for before in range(0, 420, 15):
        assert "zq" not in json.dumps(explain(f"ValueError: {'x' * before} {'zq' * 10} {'y' * 400}").to_dict())


def test_a_usage_error_shows_no_password(tpucases):
    done = tpucases("envs", "http://me:hunter2@127.0.0.1/x.whl")
    assert done.returncode == 2 and "http://***@127.0.0.1" in done.stderr


def test_results_keep_no_token_that_a_case_printed(check, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_hunter2")
    outcome = check("import os; raise OSError(os.environ['HF_TOKEN'] + ' for https://me:pw@127.0.0.1/')")
    assert outcome.seen.endswith("*** for https://***@127.0.0.1/")


def test_masking_changes_no_verdict(check, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "bfloat16")
    outcome = check("raise ZeroDivisionError('no bfloat16 here')", constants='MATCH = "no bfloat16"')
    assert outcome.verdict == "reproduced" and "bfloat16" not in str(outcome)


@pytest.mark.parametrize(
    "address", ['http://me:hun"ter2>@host/simple', "me:hunter2@host/simple", "https://host/0123hunter2abcdef/simple"]
)
def test_an_indexs_address_keeps_no_secret_however_it_is_written(monkeypatch, address):
    monkeypatch.setenv("UV_DEFAULT_INDEX", address)
    said = masked(f"cannot use {address}.")
    assert "ter2" not in said and "host/" in said


def test_a_name_that_only_looks_secret_masks_nothing(monkeypatch):
    for name in ("CACHE_KEY", "BYPASS_LIST", "GIT_AUTHOR_NAME", "TOKENIZERS_HOME", "TPUCASES_PASS"):
        monkeypatch.setenv(name, "tensorflow")
    assert masked("no tensorflow") == "no tensorflow"


def failing_with(fault, **env):
    code = f"""import os, tpucases.cli, tpucases.environments.cache as cache
def fail(*_): raise {fault}
cache.entries = fail
tpucases.cli.main()"""
    env = {**os.environ, "UV_INDEX_OURS_PASSWORD": "hunter", **env}
    return subprocess.run([sys.executable, "-c", code, "envs"], env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    "fault", ["KeyError('hunter')", "EOFError('a\\nb')", "OSError(32, 'Broken pipe')", "StopIteration", "MemoryError"]
)
def test_no_unexpected_exception_exits_with_1(fault):
    done = failing_with(fault)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "TPUCASES_DEBUG=1" in line and "hunter" not in line


def test_its_traceback_can_be_had_and_is_masked_too():
    done = failing_with("KeyError('hunter')", TPUCASES_DEBUG="1")
    assert done.returncode == 2 and "in fail" in done.stderr and "KeyError: '***'" in done.stderr


def test_nor_under_pytest(write_case, tmp_path):
    write_case()
    (tmp_path / "conftest.py").write_text("import tpucases.plugin.execution as execution\nexecution.Runner = None")
    command = [sys.executable, "-m", "pytest", "-p", "tpucases.plugin", "--cases=cases", "--device=cpu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "An unexpected fault" in done.stdout
