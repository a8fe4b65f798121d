"""The bundled region model beside the paper's UNet in torch, and the command on tall pages.

python benchmarks/region_speed.py [--keep DIR]      needs `train`, `render` and Chromium
"""

import tempfile
import time
from pathlib import Path

import region_sets
import torch
from PIL import Image
from tables import machine, print_table, streams_folder

from pss_fast import RegionFinder
from pss_fast.bench.processes import run_python
from pss_fast.regions.labelme import find_labels
from pss_fast.regions.screenshot import read_screenshot, shrink
from pss_fast.regions.tiles import padded
from pss_fast.runtime.workers import Workers
from pss_fast.training.regions import fit_paper, fit_regions
from pss_fast.training.regions.paper_networks import UNet

TALL = 20_000


def milliseconds(work, files: list, *, threads: bool = False) -> float:
    """For each file. torch spreads one file over the cores, and the bundled model the files."""
    work(files[0])
    start = time.perf_counter()
    list((Workers(0).map if threads else map)(work, files))
    return 1000 * (time.perf_counter() - start) / len(files)


def unet_mask(scale: float, density: float):
    """From the file to a mask of its size. Weights do not change the time, so they are random."""
    network = UNet(5, fit_paper.CHANNELS).eval().to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def mask(file: Path) -> Image.Image:
        image = read_screenshot(file)
        logits = network(torch.from_numpy(padded(shrink(image, scale / density)))[None])
        return Image.fromarray(logits[0].argmax(0).byte().numpy()).resize(image.size, 0)

    return mask


def beside_unet(keep: Path) -> None:
    finder, rows = RegionFinder(), []
    sets = {
        "Real sites, 640 wide": (region_sets.real("test"), 0.5),
        "Held-out sites, 1280 wide": (region_sets.front_pages(keep, 1280, 1), 1),
        "Held-out sites, 1920 x 2": (region_sets.front_pages(keep, 1920, 2), 2),
    }
    for name, (folder, density) in sets.items():
        files = [file.image for file in find_labels([folder])][:: 1 if density < 1 else 3]
        ours = milliseconds(lambda file: finder.find(file).mask(), files * 3, threads=True)
        scales = fit_regions.SCALE, fit_paper.SCALE
        theirs = [milliseconds(unet_mask(scale, density), files) for scale in scales]
        rows.append([name, f"{ours:.0f}", *(f"{t:,.0f} ({t / ours:.1f} times)" for t in theirs)])
    header = ["Milliseconds", "Bundled", "UNet, on the same pixels", "UNet, on a sixth of them"]
    print_table(header, rows)


def tall_pages(keep: Path) -> None:
    rows = []
    for width, density, height in (
        (1280, 1, 2000),
        (1280, 1, TALL),
        (3840, 1, TALL),
        (1920, 2, TALL),
    ):
        page, top = Image.new("RGB", (width * density, height)), 0
        for file in sorted(region_sets.front_pages(keep, width, density).glob("*.png")):
            page.paste(part := Image.open(file), (0, top))
            top += part.height
        with tempfile.TemporaryDirectory() as scratch:
            page.save(path := Path(scratch, "page.png"), compress_level=1)
            run = run_python("-m", "pss_fast", "regions", str(path), "-o", f"{scratch}/out")
        size = f"{page.width} x {height:,} at density {density}"
        decoded = 4 * page.width * height / 1e6
        rows.append([size, f"{run.seconds:.1f}", f"{run.megabytes:,.0f}", f"{decoded:.0f}"])
    print()
    print_table(["Whole command", "Seconds", "Peak MB", "Of that, the decoded image"], rows)


if __name__ == "__main__":
    print(machine("torch", "onnxruntime"), end="\n\n")
    with streams_folder(region_sets.parser(__doc__).parse_args().keep) as scratch_folder:
        beside_unet(scratch_folder)
        tall_pages(scratch_folder)
