"""Keep passwords and tokens out of what is shown or stored. Text is masked before it is cut, or a part would show."""

import json
import os
import re
import urllib.parse
from collections.abc import Iterable

_MASK = "***"
_SHORTEST = 6
_IN_ADDRESS = r'[^\s"<>]'
# Before the host: a user with a password, a password with an unescaped slash, or a token alone.
_USER = re.compile(
    rf'(?<=://)(?:[^/\s"<>:]*:(?:[^/\s"<>]*|(?!\d+/){_IN_ADDRESS}{{1,200}})'
    r'|(?:(?<=http://)|(?<=https://))[^/\s"<>]+)(?=@)'
)
_VALUE = r"""[^\s&#"'`<>)\\]+"""
_SIGNATURE = re.compile(
    rf"(?i)([?&][\w.-]{{0,30}}(?:token|secret|password|key|sig|signature|credential|auth)=){_VALUE}"
)
_QUERY = re.compile(rf"([?&][\w.-]{{1,60}}=){_VALUE}")

_SECRET_NAME = re.compile(r"(?i)TOKEN(?!IZ|S)|SECRET|PASSW")
_SUSPECT_NAME = re.compile(
    r"(?i)TOKEN(?!IZ)|SECRET|(?<!TPUCASES_)(?<!BY)(?<!ASK)PASS"
    r"|(?<!CACHE_)(?<!MON)KEY(?!RING|BOARD|MAP|WORD)|CREDENTIAL|AUTH(?!OR)|COOKIE"
)
_NO_WORD = re.compile(r"(?s)(?=.*[A-Za-z])(.*\d|.{16})")

# Text that is known to be an address may lack its scheme, and hold any sign in its password.
_ADDRESS_NAME = re.compile(r"(?i)(UV|PIP)_\w*(INDEX|INDEX_URL|LINKS)|\w+_PROXY")
_PASSWORD = re.compile(r"(?:://|^)[^/\s:@]*:(?!//|\d+/)(\S+)@")
_TOKEN_IN_PATH = re.compile(r"(?<=/)(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{16,}(?=/)")

_remembered: set[str] = set()


def remember(address: str) -> None:
    """Its password, and any token in its path, are masked from now on. The shell's variables need no such call."""
    _remembered.update(_secrets_in(address))


def without_credentials(text: str) -> str:
    """Addresses, less their users, passwords and signatures."""
    return _SIGNATURE.sub(rf"\1{_MASK}", _USER.sub(_MASK, text)) if "://" in text else text


def masked(text: str) -> str:
    """For answers and results. A password such as "tensorflow" is also an honest word there, so only others go."""
    return without_credentials(_without(filter(_NO_WORD.match, _secrets(_SECRET_NAME)), text))


def without_secrets(text: str) -> str:
    """For errors and progress: less all that may be a secret."""
    text = without_credentials(_without(_secrets(_SUSPECT_NAME), text))
    return _QUERY.sub(rf"\1{_MASK}", text) if "://" in text else text


def _secrets(named: re.Pattern[str]) -> set[str]:
    found = set(_remembered)
    for name, value in os.environ.copy().items():
        within = _secrets_in if _ADDRESS_NAME.fullmatch(name) else _passwords_in
        found.update([value] if named.search(name) else within(value))
    return found


def _secrets_in(address: str) -> list[str]:
    tokens = _TOKEN_IN_PATH.findall(address) if re.search("https?://", address) else []
    return [*_passwords_in(address), *_PASSWORD.findall(address), *tokens]


def _passwords_in(text: str) -> list[str]:
    users = _USER.findall(text) if "://" in text else []
    passwords = [user.partition(":")[2] or user.rstrip(":") for user in users]
    return [*passwords, *map(urllib.parse.unquote, passwords)]


def _without(secrets: Iterable[str], text: str) -> str:
    """Each goes whole and line by line, as it is and as Python, JSON or an address would escape it."""
    parts = {part.strip() for secret in secrets for part in (secret, *secret.splitlines())}
    forms = {form for part in parts if len(part) >= _SHORTEST for form in _spellings(part)}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, _MASK)
    return text


def _spellings(secret: str) -> list[str]:
    raw = secret.encode(errors="surrogateescape")
    quoted = [repr(secret), ascii(secret), repr(raw)[1:], json.dumps(secret), json.dumps(secret, ensure_ascii=False)]
    return [secret, urllib.parse.quote(raw, safe=""), *(one[1:-1] for one in quoted)]
