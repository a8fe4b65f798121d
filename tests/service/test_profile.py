import json

import pytest

from pss_fast import Layout, OptionError, Profile, Rules
from samples import listing, sheet

TEXT = "# Monday's job\nstart-barcode = 'ASN\\d+'\nblanks = \"drop\"\nindex = true\nsure = 1\n"
SHOUTED = TEXT.upper().replace("\\D", "\\d")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n"), "Version = 1\n" + SHOUTED])
def test_a_profile_has_the_options_of_the_command(tmp_path, text, encoding):
    (tmp_path / "job.toml").write_bytes(text.encode(encoding))
    rules = Rules(start_barcode=r"ASN\d+", blanks="drop")
    assert Profile.load(tmp_path / "job.toml") == Profile(
        sure=1, rules=rules, layout=Layout(index=True)
    )


def test_tif_is_tiff(run, tmp_path, out):
    sheet().save(tmp_path / "scan.png")
    (tmp_path / "job.toml").write_text('format = "TIF"')
    for option in ("--profile=job.toml", "--format=tif"):
        run("split", "scan.png", option, "--force")
        assert listing(out) == ["scan-001.tif", "scan.json"]


def test_a_flag_overrides_the_profile(run, scan, tmp_path):
    (tmp_path / "job.toml").write_text("fixed_pages = 2\nindex = true")
    done = run("split", scan, "--profile=job.toml", "--fixed-pages=6", "--json")
    manifest = json.loads(done.stdout)
    assert (len(manifest["documents"][0]["pages"]), manifest["files"][-1]["name"]) == (
        6,
        "scan.csv",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_page = 3", "do you mean max_pages"),
        ('duplex = "no"', "must be true or false"),
        ("min_pages = true", "must be a whole number"),
        ('blanks = "remove"', '"keep" or "trim" or "drop"'),
        ('start_barcode = "ASN\\d"', "single quotes"),
        ('start_barcode = "\\bASN"', "single quotes"),
        ("[rules]\nduplex = true", "no sections"),
        ("min-pages = 1\nmin_pages = 2", "twice"),
        ("count = 2\nfixed_pages = 2", "cannot be combined"),
        ("version = 2", "version 2"),
        ("index = true\nblanks = drop\nsure = 1", "line 2.*: blanks = drop$"),
        ("index = true\nnames = 'open", ": names = 'open$"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(OptionError, match=f"job.toml.*{message}"):
        Profile.load(tmp_path / "job.toml")
