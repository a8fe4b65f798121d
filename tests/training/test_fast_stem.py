import numpy as np
import pytest

from pss_fast.runtime.sessions import Session

torch = pytest.importorskip("torch")


def test_the_wide_stem_gives_the_very_same_numbers(tmp_path, monkeypatch):
    from pss_fast.training.common import export
    from pss_fast.training.common.backbone import Conv

    class Stem(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = Conv(1, 16, 3, 2)

        def forward(self, thumbnails):
            return self.conv((thumbnails.unsqueeze(1).float() - 255) / 64)

    torch.manual_seed(0)
    pictures = np.random.default_rng(0).integers(0, 256, (3, 24, 32), np.uint8)
    exact, wide, plain = (tmp_path / name for name in ("exact", "wide", "plain"))
    export.export_graph(Stem(), {"thumbnails": torch.tensor(pictures)}, ("grid",), exact)
    export.quantise(exact, [pictures], wide)
    monkeypatch.setattr(export, "widen_stem", lambda _: None)
    export.quantise(exact, [pictures], plain)
    assert wide.read_bytes() != plain.read_bytes()
    assert np.array_equal(*(Session(p).run(thumbnails=pictures)["grid"] for p in (wide, plain)))
