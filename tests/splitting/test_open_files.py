import io
import tempfile

import pytest

from pss_fast import InputError, OutputError
from samples import encoded, saved, scanned_pdf, scans_in, sheet

SCAN = saved(scanned_pdf(2))


class Pipe(io.RawIOBase):
    """Cannot seek, and gives little at a time."""

    def __init__(self):
        self._file = io.BytesIO(SCAN)

    def read(self, size):
        return self._file.read(min(size, 100))


def just_written(file):
    file.write(SCAN)
    return file


@pytest.mark.parametrize(
    "make",
    [
        Pipe,
        lambda: io.BytesIO(SCAN),
        lambda: just_written(tempfile.SpooledTemporaryFile()),  # noqa: SIM115
        lambda: just_written(tempfile.TemporaryFile()),  # noqa: SIM115
    ],
)
def test_the_result_is_written_after_its_file_is_closed(splitter, tmp_path, make):
    with make() as file:
        result = splitter.split(file, count=1)
        assert not file.closed
    result.write(tmp_path)
    assert scans_in(tmp_path / "stream-001.pdf") == scans_in(io.BytesIO(SCAN))


def test_a_file_on_disk_gives_its_name_and_is_never_replaced(splitter, tmp_path):
    (path := tmp_path / "post.pdf").write_bytes(SCAN)
    with path.open("rb") as file:
        result = splitter.split(file, count=1)
    assert result.write(tmp_path / "out")["documents"][0]["file"] == "post-001.pdf"
    (tmp_path / "out" / "post-001.pdf").unlink()
    (tmp_path / "out" / "post-001.pdf").hardlink_to(path)
    with pytest.raises(OutputError, match="is an input"):
        result.write(tmp_path / "out", force=True)


def test_open_files_can_be_listed_joined_and_pushed(splitter):
    def closed_after_use():
        for _ in range(2):
            with io.BytesIO(SCAN) as file:
                yield file

    assert len(splitter.open([io.BytesIO(encoded(sheet(), "PNG"))] * 2).pages) == 2
    assert len(splitter.open(closed_after_use(), join=True).pages) == 4
    (feed := splitter.feed()).push(Pipe())
    assert feed.page_count == 2


def test_a_file_that_gives_no_bytes_is_refused(splitter, tmp_path):
    class Upload:
        async def read(self, size):
            return b""

    (path := tmp_path / "post.pdf").write_bytes(SCAN)
    with (
        path.open() as text,
        path.open("ab") as appending,
        tempfile.NamedTemporaryFile("w+") as wrapped,
    ):
        for file in (text, io.StringIO("a"), wrapped):
            with pytest.raises(InputError, match="text mode"):
                splitter.split(file)
        with pytest.raises(InputError, match="not open for reading"):
            splitter.split(appending)
    with pytest.raises(InputError, match="closed file"):
        splitter.split(appending)
    with pytest.raises(InputError, match="asynchronous"):
        splitter.split(Upload())
