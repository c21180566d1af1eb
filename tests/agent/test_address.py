from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from passerby.agent.address import Address
from passerby.agent.errors import UsageError


def parse(url, password_file=None):
    return Address.parse("source", SecretStr(url), ("rtsp",), password_file)


@given(st.text(min_size=1), st.booleans())
def test_any_password_arrives_whole_and_is_never_shown(password, is_escaped):
    typed = quote(password, safe="") if is_escaped or "%" in password else password
    address = parse(f"rtsp://admin:{typed}@cam.example:554/live?token=abc")
    assert unquote(urlsplit(address.url_with_password()).password) == password
    assert str(address) == "rtsp://cam.example:554"
    assert repr(address) == "Address(scheme='rtsp', host='cam.example', port=554)"


@pytest.mark.parametrize(
    "url", ["rtsp://admin:hunter2", "admin:hunter2@cam", "ftp://a:hunter2@cam", "rtsp://a:hunter2@"]
)
def test_mistyped_address_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError, match="source: expected rtsp://") as raised:
        parse(url)
    assert "hunter2" not in str(raised.value)


def test_password_file_is_literal_and_found_among_systemd_credentials(tmp_path, monkeypatch):
    (tmp_path / "secret_camera").write_text("100%40 sure\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert (
        parse("rtsp://admin@cam", tmp_path.joinpath("secret_camera").relative_to(tmp_path)).password
        == "100%40 sure"
    )
