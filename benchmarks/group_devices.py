"""Whether a template index that one device has made fits the other's vectors.

python benchmarks/group_devices.py [--gpu-network FILE]

Both networks run on the CPU provider, and without OCR, so that the picture alone decides.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from group_sets import GroupSet, group_sets
from tables import machine, print_table, streams_folder

from pss_fast import Grouper
from pss_fast.grouping.model import DEFAULT_MODEL, ENCODER, HALF_ENCODER
from pss_fast.runtime.models import find_model


def agreement(on_cpu: Grouper, on_gpu: Grouper, documents: GroupSet) -> list[str]:
    """Each half of the documents is grouped into an index in turn, and the other half assigned."""
    reads = [grouper.read(documents.files) for grouper in (on_cpu, on_gpu)]
    cpu, gpu = (on_cpu.group(read, level=documents.level).vectors for read in reads)
    cosines = (cpu * gpu).sum(axis=1)[cpu.any(axis=1)]
    halves = np.array_split(np.arange(len(documents.files)), 2)

    def templates(read, index) -> np.ndarray:
        items = on_cpu.group(read, templates=index).items
        return np.array([item.group if item.unseen is False else -1 for item in items])

    shares = []
    for maker in reads:
        is_same = []
        for saved, later in (halves, halves[::-1]):
            index = on_cpu.group(maker.subset(saved), level=documents.level).template_index()
            is_same += [*np.equal(*(templates(read.subset(later), index) for read in reads))]
        shares.append(f"{sum(is_same)} of {len(is_same)}")
    return [*(f"{cosine:.3f}" for cosine in np.percentile(cosines, (0, 5, 50))), *shares]


def with_network(network: Path, folder: Path) -> Grouper:
    """Returns a grouper that runs this network on the CPU in place of the bundled one."""
    shutil.copytree(find_model(DEFAULT_MODEL, "group").path, folder)
    shutil.copyfile(network, folder / ENCODER)
    return Grouper(folder, "cpu", ocr=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    bundled = find_model(DEFAULT_MODEL, "group").path / HALF_ENCODER
    parser.add_argument("--gpu-network", type=Path, default=bundled, help="another one to compare")
    with streams_folder(None) as scratch:
        on_cpu = Grouper(device="cpu", ocr=False)
        on_gpu = with_network(parser.parse_args().gpu_network, scratch / "model")
        rows = [[f"`{one.name}`", *agreement(on_cpu, on_gpu, one)] for one in group_sets(scratch)]
    print(machine("onnxruntime"), end="\n\n")
    cosines = ["Least cosine", "5th percentile", "Median"]
    print_table(["Set", *cosines, "Same, index from int8", "Same, index from fp16"], rows)


if __name__ == "__main__":
    main()
