"""What the cards of all splitting models share."""

from typing import Any

_THRESHOLDS = {"start": 0.5, "sure": 0.9, "blank": 0.8, "turned": 0.8}


def new_card(name: str, architecture: str, width: int, height: int) -> dict[str, Any]:
    return {
        "name": name,
        "job": "split",
        "architecture": architecture,
        "thumbnail": {
            "width": width,
            "height": height,
            "pixels": "uint8 grey, stretched to this size",
        },
        "thresholds": _THRESHOLDS,
    }
