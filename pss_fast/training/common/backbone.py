"""Defines the encoders' convolutional backbone: MobileNetV4-Conv-Small, in grey or in colour.

Only convolutions and ReLU, so it loses almost nothing in int8. Attribute names follow the
published checkpoint, whose ImageNet weights are the starting point.
"""

import os

import torch
from torch import Tensor, nn

from pss_fast.errors import ModelError, cause

CHECKPOINT = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
CHANNELS = 128
STRIDE = 32


class Conv(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, *, relu: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.bn = nn.BatchNorm2d(outputs)
        self.activation = nn.ReLU(inplace=True) if relu else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.activation(self.bn(self.conv(x)))
        return out


def depthwise(channels: int, kernel: int, stride: int, *, relu: bool) -> nn.Module:
    if kernel == 0:
        return nn.Identity()
    layer = Conv(channels, channels, kernel, relu=relu)
    layer.conv = nn.Conv2d(
        channels, channels, kernel, stride, kernel // 2, groups=channels, bias=False
    )
    return layer


class Bottleneck(nn.Module):
    """An inverted bottleneck. A kernel size of 0 leaves that depthwise step out."""

    def __init__(
        self, inputs: int, outputs: int, first: int, middle: int, expand: int, stride: int = 1
    ) -> None:
        super().__init__()
        wide = inputs * expand
        self.dw_start = depthwise(inputs, first, 1, relu=False)
        self.pw_exp = Conv(inputs, wide, 1)
        self.dw_mid = depthwise(wide, middle, stride, relu=True)
        self.pw_proj = Conv(wide, outputs, 1, relu=False)
        self.residual = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + out if self.residual else out


class Backbone(nn.Module):
    def __init__(self, colours: int = 1) -> None:
        super().__init__()
        # Edge filters need no tuning, and their gradient would take a third of each step.
        self.stem = Conv(colours, 32, 3, 2).requires_grad_(False)
        self.blocks = nn.Sequential(
            nn.Sequential(Conv(32, 32, 3, 2), Conv(32, 32, 1)),
            nn.Sequential(Conv(32, 96, 3, 2), Conv(96, 64, 1)),
            nn.Sequential(
                Bottleneck(64, 96, 5, 5, 3, stride=2),
                *(Bottleneck(96, 96, 0, 3, 2) for _ in range(4)),
                Bottleneck(96, 96, 3, 0, 4),
            ),
            nn.Sequential(
                Bottleneck(96, CHANNELS, 3, 3, 6, stride=2),
                Bottleneck(CHANNELS, CHANNELS, 5, 5, 4),
                Bottleneck(CHANNELS, CHANNELS, 0, 5, 4),
                Bottleneck(CHANNELS, CHANNELS, 0, 5, 3),
                Bottleneck(CHANNELS, CHANNELS, 0, 3, 4),
                Bottleneck(CHANNELS, CHANNELS, 0, 3, 4),
            ),
        )

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.blocks(self.stem(x.to(memory_format=torch.channels_last)))
        return out

    def load_pretrained(self) -> None:
        published = published_weights(CHECKPOINT)
        weights = {name.replace(".bn1.", ".bn."): value for name, value in published.items()}
        weights |= {f"stem.bn.{n[4:]}": v for n, v in published.items() if n.startswith("bn1.")}
        stem, is_grey = published["conv_stem.weight"], self.stem.conv.in_channels == 1
        # A grey picture is three equal channels, so their filters add up.
        weights["stem.conv.weight"] = stem.sum(1, keepdim=True) if is_grey else stem
        self.load_state_dict({name: weights[name] for name in self.state_dict()})


def published_weights(repository: str) -> dict[str, Tensor]:
    """Returns weights from the Hugging Face hub, or from its cache on this machine."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise ModelError(f"{repository} cannot be downloaded: {cause(error)}") from error
