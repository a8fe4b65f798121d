"""Page vectors as a NumPy .npy file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import OutputError, cause
from pss_fast.export.destination import Inputs, check_free
from pss_fast.export.durable import whole_file


def write_vectors(vectors: NDArray[Any], path: Path, inputs: Inputs, force: bool) -> None:
    check_free(path, inputs, force)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            np.save(file, vectors)
    except OSError as error:
        raise OutputError(f"{path}: {cause(error)}") from error
