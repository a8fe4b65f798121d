import json

import pytest

from pss_fast import Layout, OptionError, Profile, Rules

TEXT = "# Monday's job\nstart-barcode = 'ASN\\d+'\nblanks = \"drop\"\nindex = true\nsure = 1\n"


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")])
def test_a_profile_has_the_options_of_the_command(tmp_path, text):
    (tmp_path / "job.toml").write_bytes(text.encode())
    rules = Rules(start_barcode=r"ASN\d+", blanks="drop")
    assert Profile.load(tmp_path / "job.toml") == Profile(
        sure=1, rules=rules, layout=Layout(index=True)
    )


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
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(OptionError, match=f"job.toml.*{message}"):
        Profile.load(tmp_path / "job.toml")
