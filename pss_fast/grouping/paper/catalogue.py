"""Lists the pretrained encoders, and what each of them takes."""

from typing import Literal, NamedTuple, get_args

Pooling = Literal["mean", "cls", "hybrid", "pca", "autoencoder"]
Colour = tuple[float, float, float]

_HALVES = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

LAYOUT = "regions"  # not pretrained: it embeds a screenshot by its regions


class EncoderSpec(NamedTuple):
    """A pretrained encoder's source and inputs."""

    repository: str
    licence: str
    most_tokens: int = 0  # 0 if it reads no words
    takes_boxes: bool = False
    colours: tuple[Colour, Colour] | None = None  # means and deviations, if it takes a picture
    has_cls: bool = True
    keeps_proportions: bool = False
    has_prompt: bool = False  # fixed words of its own

    @property
    def pooling(self) -> Pooling:
        """The pooling that the paper uses for it."""
        return "hybrid" if self.takes_boxes and self.colours else "mean"

    @property
    def poolings(self) -> list[Pooling]:
        """The poolings that it has the tokens for."""
        has_both = self.colours is not None and bool(self.most_tokens or self.has_prompt)
        poolings = list(get_args(Pooling))
        if not self.has_cls:
            poolings.remove("cls")
        if not has_both:
            poolings.remove("hybrid")
        return poolings


ENCODERS = {
    "sbert": EncoderSpec("sentence-transformers/all-mpnet-base-v2", "Apache-2.0", 384),
    "layoutlm": EncoderSpec("microsoft/layoutlm-base-uncased", "MIT", 512, True),
    "layoutlm-large": EncoderSpec("microsoft/layoutlm-large-uncased", "MIT", 512, True),
    "layoutlmv3": EncoderSpec("microsoft/layoutlmv3-base", "CC BY-NC-SA 4.0", 512, True, _HALVES),
    "dit": EncoderSpec("microsoft/dit-base", "MIT (microsoft/unilm)", colours=_HALVES),
    "donut": EncoderSpec(
        "naver-clova-ix/donut-base", "MIT", colours=_HALVES, has_cls=False, keeps_proportions=True
    ),
    "colpali": EncoderSpec(
        "vidore/colpali-v1.3-hf",
        "Gemma Terms of Use",
        colours=_HALVES,
        has_cls=False,
        has_prompt=True,
    ),
    "dinov2": EncoderSpec("facebook/dinov2-small", "Apache-2.0", colours=_IMAGENET),
}
