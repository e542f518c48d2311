import os

import pytest

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.taskfiles.file_text import read_text, text_of

TEXT = "# Café\n\n“Crème brûlée” – €15\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_ordinary_way_of_saving_reads_alike(tmp_path, encoding, line_end):
    (tmp_path / "a.md").write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert read_text(tmp_path / "a.md") == TEXT


def test_pasted_terminal_output_is_text():
    assert text_of("stdin", b"\x1b]0;make\a 9%\b\b10%") == "\x1b]0;make\a 9%\b\b10%"
    assert text_of("stdin", b"\x1b[31mFAIL\x1b[0m\r\n\x1a") == "\x1b[31mFAIL\x1b[0m\n"


def sparse(path):
    with path.open("wb") as file:
        file.truncate(2**36)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "folder"),
        (lambda path: os.mkfifo(path), "pipe"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.write_bytes(b"PK\3\4\0\0" + bytes(range(256))), "binary"),
        (lambda path: path.write_bytes(bytes(range(1, 128))), "binary"),
        (lambda path: path.write_bytes("a\nb".encode("utf-16")[:-1]), "cut short"),
        (sparse, "larger than 4 MB"),
    ],
)
def test_what_is_not_a_text_file_is_refused_by_name(tmp_path, make, cause):
    make(tmp_path / "a.md")
    with pytest.raises(Refusal, match=rf"a\.md.*{cause}") as refusal:
        read_text(tmp_path / "a.md")
    assert refusal.value.code == Code.BAD_FILE


@pytest.mark.parametrize(
    "line",
    [
        "Исправь".encode("cp1251"),
        "修正する".encode("shift_jis"),
        "chuť".encode("cp1250"),
        "é".encode() + b" \xe9",
    ],
)
def test_an_encoding_that_would_be_misread_is_refused_with_its_line(line):
    with pytest.raises(Refusal, match=r"stdin:2: .*UTF-8"):
        text_of("stdin", b"Task\n" + line)
