"""Puts scanned paper back into documents.

result = pss_fast.split("scan.pdf")
result.documents[0].pages
result.write("out/")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pss_fast.errors import (
    DecoderError,
    InputError,
    ModelError,
    OptionError,
    OutputError,
    PasswordError,
    PssFastError,
)

if TYPE_CHECKING:
    from pss_fast.bench.suite import benchmark
    from pss_fast.export.again import export_manifest
    from pss_fast.export.layout import Layout
    from pss_fast.grouping.degrade import degrade
    from pss_fast.grouping.grouper import Grouper, group
    from pss_fast.grouping.index import TemplateIndex
    from pss_fast.grouping.result import Grouping
    from pss_fast.metrics.evaluation import evaluate
    from pss_fast.metrics.group_evaluation import evaluate_groups
    from pss_fast.metrics.masks import RegionScores
    from pss_fast.metrics.region_evaluation import evaluate_regions
    from pss_fast.metrics.shreds import evaluate_shreds
    from pss_fast.regions.finder import RegionFinder, find_regions
    from pss_fast.regions.render.folder import render
    from pss_fast.regions.result import PageRegions
    from pss_fast.regions.shapes import Region
    from pss_fast.runtime.neighbours import nearest
    from pss_fast.service.batch import split_batch
    from pss_fast.service.diagnosis import diagnose
    from pss_fast.service.http.server import serve
    from pss_fast.service.profile import Profile
    from pss_fast.service.review.server import ReviewServer
    from pss_fast.service.watch import watch
    from pss_fast.shreds.result import RebuiltPage, Unshredding
    from pss_fast.shreds.simulate.piles import Shredded, shred
    from pss_fast.shreds.simulate.shredder import Damage
    from pss_fast.shreds.unshredder import unshred
    from pss_fast.splitting.embedding import Embedding
    from pss_fast.splitting.feed import Feed
    from pss_fast.splitting.rules import Rules
    from pss_fast.splitting.segmentation import Document, PageResult, Segmentation
    from pss_fast.splitting.settling import SettledDocument
    from pss_fast.splitting.splitter import Splitter, embed, split
    from pss_fast.splitting.vector_methods import VectorSplit, split_vectors
    from pss_fast.training.explanation import explain
    from pss_fast.training.own_data import train
    from pss_fast.training.regions.own_data import RegionReport, train_regions
    from pss_fast.training.report import TrainingReport

__version__ = "0.1.0"

__all__ = [
    "Damage",
    "DecoderError",
    "Document",
    "Embedding",
    "Feed",
    "Grouper",
    "Grouping",
    "InputError",
    "Layout",
    "ModelError",
    "OptionError",
    "OutputError",
    "PageRegions",
    "PageResult",
    "PasswordError",
    "Profile",
    "PssFastError",
    "RebuiltPage",
    "Region",
    "RegionFinder",
    "RegionReport",
    "RegionScores",
    "ReviewServer",
    "Rules",
    "Segmentation",
    "SettledDocument",
    "Shredded",
    "Splitter",
    "TemplateIndex",
    "TrainingReport",
    "Unshredding",
    "VectorSplit",
    "benchmark",
    "degrade",
    "diagnose",
    "embed",
    "evaluate",
    "evaluate_groups",
    "evaluate_regions",
    "evaluate_shreds",
    "explain",
    "export_manifest",
    "find_regions",
    "group",
    "nearest",
    "render",
    "serve",
    "shred",
    "split",
    "split_batch",
    "split_vectors",
    "train",
    "train_regions",
    "unshred",
    "watch",
]

# Loaded on first use, so that importing the package loads no heavy library.
_HOMES = {
    "Damage": "shreds.simulate.shredder",
    "Document": "splitting.segmentation",
    "Embedding": "splitting.embedding",
    "Feed": "splitting.feed",
    "Grouper": "grouping.grouper",
    "Grouping": "grouping.result",
    "Layout": "export.layout",
    "PageRegions": "regions.result",
    "PageResult": "splitting.segmentation",
    "Profile": "service.profile",
    "RebuiltPage": "shreds.result",
    "Region": "regions.shapes",
    "RegionFinder": "regions.finder",
    "RegionReport": "training.regions.own_data",
    "RegionScores": "metrics.masks",
    "ReviewServer": "service.review.server",
    "Rules": "splitting.rules",
    "Segmentation": "splitting.segmentation",
    "SettledDocument": "splitting.settling",
    "Shredded": "shreds.simulate.piles",
    "Splitter": "splitting.splitter",
    "TemplateIndex": "grouping.index",
    "TrainingReport": "training.report",
    "Unshredding": "shreds.result",
    "VectorSplit": "splitting.vector_methods",
    "benchmark": "bench.suite",
    "degrade": "grouping.degrade",
    "diagnose": "service.diagnosis",
    "embed": "splitting.splitter",
    "evaluate": "metrics.evaluation",
    "evaluate_groups": "metrics.group_evaluation",
    "evaluate_regions": "metrics.region_evaluation",
    "evaluate_shreds": "metrics.shreds",
    "explain": "training.explanation",
    "export_manifest": "export.again",
    "find_regions": "regions.finder",
    "group": "grouping.grouper",
    "nearest": "runtime.neighbours",
    "render": "regions.render.folder",
    "serve": "service.http.server",
    "shred": "shreds.simulate.piles",
    "split": "splitting.splitter",
    "split_batch": "service.batch",
    "split_vectors": "splitting.vector_methods",
    "train": "training.own_data",
    "train_regions": "training.regions.own_data",
    "unshred": "shreds.unshredder",
    "watch": "service.watch",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
