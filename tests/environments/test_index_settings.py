"""Listing and installing ask the same index, and a fault of the index is no verdict on a release."""

import os
import ssl
import subprocess
import tarfile

import pytest
from package_index import TOYS, publish, recipe, serving

from tpucases.base.errors import BrokenEnvironmentError, TpucasesError
from tpucases.environments import releases
from tpucases.environments.building import build, build_layer

pytestmark = pytest.mark.slow

USER, HERE, ABOVE = "config/uv/uv.toml", "work/inner/uv.toml", "work/pyproject.toml"
A, B = ('[[index]]\nurl = "URL' + name + '"\n' for name in "ab")
DEFAULT = "default = true\n"


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    (tmp_path / "work/inner").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work/inner")
    with serving(tmp_path, monkeypatch, TOYS) as server:
        monkeypatch.setenv("https_proxy", server.url)  # so that a slip cannot reach the public index
        yield server


@pytest.fixture
def configure(tmp_path, monkeypatch, index):
    """Each key is a file or a variable. The index at URLa has toy 3.0, and that at URLb has 4.0."""
    publish(tmp_path / "index/a", "toy", "3.0")
    publish(tmp_path / "index/b", "toy", "4.0")
    monkeypatch.delenv("UV_DEFAULT_INDEX")

    def write(settings):
        for name, text in settings.items():
            text = text.replace("URL", index.url).replace("LOGIN", index.url.replace("//", "//user:secret@"))
            if name.isupper():
                monkeypatch.setenv(name, text)
            else:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text, newline="")

    return write


@pytest.mark.parametrize(
    ("settings", "newest"),
    [
        ({USER: A + DEFAULT}, "3.0"),
        ({USER: B + DEFAULT, HERE: A + DEFAULT}, "3.0"),
        ({HERE: '\ufeffindex-url = "LOGINprivate/a"\r\n'}, "3.0"),
        ({HERE: 'index-url = "URLb"', USER: '[pip]\nindex-url = "URLa"'}, "3.0"),
        ({ABOVE: (A + DEFAULT).replace("[[", "[[tool.uv.")}, "3.0"),
        (
            {
                ABOVE: '[tool.uv]\nindex-url = "URLa"\nworkspace.members = ["*"]',
                "work/inner/pyproject.toml": "[tool.uv]\npackage = false",
            },
            "3.0",
        ),
        ({HERE: B + DEFAULT, "UV_DEFAULT_INDEX": "URLa"}, "3.0"),
        ({HERE: B + DEFAULT, "UV_INDEX_URL": "URLa"}, "3.0"),
        ({HERE: B, "UV_EXTRA_INDEX_URL": "URLa"}, "3.0"),
        ({HERE: B + DEFAULT + A}, "3.0"),
        ({HERE: A + DEFAULT + B + "explicit = true\nname = 'b'"}, "3.0"),
        ({HERE: A + DEFAULT, "UV_INDEX": "URLempty"}, "3.0"),
        ({HERE: B + DEFAULT + A, "UV_INDEX_STRATEGY": "unsafe-best-match"}, "4.0"),
        ({HERE: B + DEFAULT, "other.toml": A + DEFAULT, "UV_CONFIG_FILE": "../../other.toml"}, "3.0"),
        ({HERE: B, "UV_NO_CONFIG": "1", "UV_INDEX_URL": "URLa"}, "3.0"),
        ({ABOVE: '[tool.uv]\nno-index = true\nfind-links = ["../index/a/toy"]'}, "3.0"),
        (
            {
                "netrc": "machine 127.0.0.1 login user password secret",
                "NETRC": "../../netrc",
                "UV_INDEX": "URLprivate/a",
            },
            "3.0",
        ),
        ({ABOVE: "name = {{ template }}", USER: A + DEFAULT}, "3.0"),
        ({HERE: A + DEFAULT + '[[index]]\nurl = "URL403/text/html"\nignore-error-codes = [403]'}, "3.0"),
        ({HERE: A + DEFAULT, "UV_FIND_LINKS": "URLb/toy/"}, "4.0"),
        (
            {
                HERE: '[[index]]\nname = "ours"\nurl = "URLprivate/a"\n' + DEFAULT,
                "UV_INDEX_OURS_USERNAME": "user",
                "UV_INDEX_OURS_PASSWORD": "secret",
            },
            "3.0",
        ),
    ],
)
def test_listing_and_installing_agree(configure, settings, newest):
    configure(settings)
    assert str(max(releases.published("toy"))) == newest
    assert build(recipe("toy")).manifest.pins == [f"toy=={newest}"]


@pytest.mark.parametrize("trust", [{}, {"SSL_CERT_FILE": "ours.pem"}, {HERE: 'allow-insecure-host = ["127.0.0.1"]'}])
def test_both_trust_the_same_certificates(configure, index, program, trust):
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ours.pem -subj /CN=ours"
    )
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([program("openssl"), *request.split(), *extensions], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ours.pem", "key.pem")
    index.get_request = lambda: (context.wrap_socket((pair := index.socket.accept())[0], server_side=True), pair[1])
    configure({"UV_DEFAULT_INDEX": index.url.replace("http", "https"), **trust})
    for step in (lambda: releases.published("toy"), lambda: build(recipe("toy"))):
        if trust:
            assert step()
        else:
            with pytest.raises(TpucasesError, match="SSL_CERT_FILE"):
                step()


def test_a_projects_own_rules_do_not_change_an_environment(configure, tmp_path):
    rules = 'override-dependencies = ["toy==1.0"]\nconstraint-dependencies = ["big<1"]'
    pip = '[pip]\ntarget = "vendor"\ngenerate-hashes = true\nemit-index-url = true'
    configure({HERE: f'index-url = "URL"\n{rules}\n{pip}', "c.txt": "toy<2", "UV_CONSTRAINT": f"{tmp_path}/c.txt"})
    built = build(recipe("toy", "big"))
    assert built.manifest.pins == ["big==1.0", "toy==2.0"] and (built.site_packages / "toy-2.0.dist-info").exists()
    assert os.listdir() == ["uv.toml"]


@pytest.mark.parametrize("text", ['index-url = "LOGIN', 'index = "LOGIN"', "[[index]]\nname = 'x'", "pip = 1"])
def test_a_file_that_cannot_be_read_is_named(configure, text):
    configure({HERE: text})
    with pytest.raises(TpucasesError, match=r"Cannot read uv's settings in .*inner/uv\.toml") as caught:
        releases.published("toy")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("setting", [{"UV_OFFLINE": "1"}, {"UV_EXCLUDE_NEWER": "2001-01-01"}])
def test_a_setting_that_hides_a_release_is_no_fault_of_it(monkeypatch, setting):
    monkeypatch.setenv(*setting.copy().popitem())
    with pytest.raises(TpucasesError) as caught:
        build(recipe("toy==2.0"))
    assert not isinstance(caught.value, BrokenEnvironmentError)


@pytest.mark.parametrize("fault", [401, 403, 404, 410, 429, 500, 200, "drop", "cut"])
@pytest.mark.parametrize("file", ["toy-2.0", "source-1.0"])
def test_a_download_that_fails_is_no_fault_of_the_release(index, tmp_path, file, fault):
    (tmp_path / "index/source").mkdir()
    tarfile.open(tmp_path / "index/source/source-1.0.tar.gz", "w:gz").close()
    index.faults[file] = fault
    with pytest.raises(TpucasesError) as caught:
        build(recipe(file.replace("-", "==")))
    assert not isinstance(caught.value, BrokenEnvironmentError), caught.value
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("fault", [401, 403, 410, 200, "drop"])
def test_nor_is_a_fault_on_the_page_of_a_package_that_it_needs(index, tmp_path, fault):
    publish(tmp_path / "index", "toy", "3.0", requires=["other"])
    base = build(recipe("toy==1.0"))
    index.faults["/other/"] = fault
    with pytest.raises(TpucasesError) as caught:
        build_layer(base, ["toy==3.0"])
    assert not isinstance(caught.value, BrokenEnvironmentError), caught.value


def test_but_needing_what_was_never_published_is(tmp_path):
    publish(tmp_path / "index", "toy", "3.0", requires=["big>7"])
    with pytest.raises(BrokenEnvironmentError):
        build(recipe("toy==3.0"))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("200/text/plain", "answered with text/plain"),
        ("200/text/html", "sign-in page"),
        ("401/text/html", "answered 401"),
        ("500/text/html", "answered 500"),
    ],
)
def test_the_command_gives_the_cause_in_one_line_with_no_password(tpucases, index, answer, cause):
    env = {"UV_DEFAULT_INDEX": index.url.replace("//", "//user:hunter2@") + answer}
    done = tpucases("bisect", "fake_param", "--from=2.14.0", "--to=2.15.1", env=env)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and cause in line and "hunter2" not in line
