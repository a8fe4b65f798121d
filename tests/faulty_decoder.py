"""Makes Pillow's decoder fail on pictures of one width, in every process that starts later."""

FATAL_WIDTH = 333
CRASH, HANG = "os._exit(1)", "time.sleep(999)"


def break_decoder(monkeypatch, folder, fault):
    """`fault` is the Python expression that runs before such a picture is decoded."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(
        "import glob, os, time\n"
        "from PIL.ImageFile import ImageFile\n"
        "decode = ImageFile.load\n"
        "def load(image):\n"
        f"    if image.width == {FATAL_WIDTH}:\n"
        f"        {fault}\n"
        "    return decode(image)\n"
        "ImageFile.load = load\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder))


def spawn_workers(monkeypatch):
    """Has this process start its workers as Windows and macOS do."""
    monkeypatch.setattr("pss_fast.runtime.workers.can_fork", lambda: False)
