"""`python -m pss_fast.training.grouping.retune`: tunes a grouping model's card, without torch.

The encoder, the lexicon and the feature weights stay as they are, so saved indexes still fit.
"""

import argparse
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from pss_fast.errors import OptionError
from pss_fast.grouping.features import Features, Level, stack_features
from pss_fast.grouping.lexicon import Lexicon
from pss_fast.grouping.model import ENCODER, LEXICON, EncoderOutputs, extract_features
from pss_fast.grouping.settings import ModelSettings
from pss_fast.grouping.words import Readers
from pss_fast.runtime.models import CARD, check_replaceable, find_model, writing_model
from pss_fast.runtime.sessions import Session
from pss_fast.training.common.command import run_command
from pss_fast.training.grouping import corpus
from pss_fast.training.grouping.fit_matching import fit_classes, fit_sender
from pss_fast.training.grouping.held_out import HeldOut, generate_similar, read_held_out
from pss_fast.training.grouping.recipe import BUNDLED, Recipe, load_recipe
from pss_fast.training.grouping.tune import tune


def tune_card(
    recipe: Recipe, data: Path, folder: Path, earlier: ModelSettings | None = None
) -> dict[str, Any]:
    """Returns the tuned part of the card for the encoder and the lexicon in this folder.

    The feature weights are those of `earlier`, if it is given.
    """
    pages, features = embed_held_out(recipe, data, folder)
    levels = {
        level: tune(level, pages, features, earlier.levels[level] if earlier else None)
        for level in get_args(Level)
    }
    settings = ModelSettings(levels, {}, {})
    return {
        "levels": {
            level: {view: asdict(values) for view, values in views._asdict().items()}
            for level, views in levels.items()
        },
        "sender": fit_sender(pages, features, settings),
        "classes": fit_classes(pages, features, settings),
    }


def embed_held_out(recipe: Recipe, data: Path, folder: Path) -> tuple[Sequence[HeldOut], Features]:
    """Returns the pages to tune on, and their features followed by those of the degraded copies."""
    readers = Readers.load("cpu", read=True, ocr=False)
    if not (pages := list(read_held_out(recipe, data, readers))):
        raise OptionError(f"there is no readable held-out document of the recipe under {data}")
    samples = [corpus.Sample(p.type, p.publisher, None, list(p.first_page.words)) for p in pages]
    pages += generate_similar(recipe.invented, corpus.prose_for("form", samples), readers)
    session, lexicon, features = Session(folder / ENCODER), Lexicon.load(folder / LEXICON), []
    for page in [p.first_page for p in pages] + [p.degraded for p in pages if p.degraded]:
        outputs = EncoderOutputs.of(session.run(thumbnails=page.thumbnail[None]))
        features.append(extract_features(page, outputs, lexicon))
    return pages, stack_features(features)


def _run(options: argparse.Namespace) -> None:
    recipe = load_recipe(options.recipe)
    model = find_model(options.model or recipe.name, "group")
    check_replaceable(options.output, options.force)
    with model.reading_card() as card:
        earlier = ModelSettings.of_card(card)
    card = card | tune_card(recipe, options.data, model.path, earlier)
    card["training"] = card.pop("training", {})  # the long part comes last
    with writing_model(options.output, card) as folder:
        shutil.copytree(model.path, folder, ignore=shutil.ignore_patterns(CARD), dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m pss_fast.training.grouping.retune", description="Tune a grouping model's card."
    )
    add = parser.add_argument
    add("--recipe", type=Path, default=BUNDLED, help="default: the bundled model's")
    add("--model", help="a bundled model's name or a model folder; default: the recipe's name")
    add("--data", type=Path, default=Path(), help="the folder with the held-out sources")
    add("-o", "--output", type=Path, required=True, help="the model folder to write")
    add("--force", action="store_true", help="replace a model in that folder")
    raise SystemExit(run_command(parser, _run))
