"""Saves and loads checkpoints: everything that a stopped run needs to go on as it would have.

A checkpoint is a safetensors file with the network's weights and the number of steps done. The
rest of the state is JSON in its metadata, with references to further tensors. Nothing is unpickled.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from pss_fast.errors import ModelError, cause
from pss_fast.files.atomic import replace_whole

# What a run changes besides the weights, by name. Each is a random generator of Python or NumPy,
# a dictionary of tensors, or anything with a `state_dict`.
State = Mapping[str, Any]


def checkpoint_path(work: Path, name: str, *inputs: object) -> Path:
    """Names a checkpoint after the run's inputs, so that no run resumes from another's."""
    digest = hashlib.sha256()
    for value in inputs:
        digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
    return work / f"{name}-{digest.hexdigest()[:12]}.checkpoint"


def save_tensors(
    tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None
) -> None:
    """Writes a safetensors file, whole or not at all."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    replace_whole(path, save(on_cpu, metadata))


def save_checkpoint(path: Path, network: nn.Module, steps_done: int, state: State) -> None:
    tensors: dict[str, Tensor] = network.state_dict() | {"step": torch.tensor(steps_done)}
    values = {name: _get_state(holder) for name, holder in state.items()}
    values["cpu_random"] = torch.get_rng_state()
    if next(network.parameters()).is_cuda:
        values["cuda_random"] = torch.cuda.get_rng_state()
    metadata = {"state": json.dumps(_to_json(values, tensors))}
    save_tensors(tensors, path, metadata)


def load_checkpoint(path: Path, network: nn.Module, state: State) -> int:
    """Restores the network and the state, and returns the number of steps done.

    If the checkpoint holds only weights, the state stays as it is.
    """
    try:
        tensors = load_file(path)
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        values = _from_json(json.loads(metadata["state"]), tensors) if "state" in metadata else {}
        steps_done = int(tensors.pop("step"))
        network.load_state_dict(tensors)
        for name in state.keys() & values.keys():
            _set_state(state[name], values[name])
    except (OSError, KeyError, RuntimeError, SafetensorError, ValueError) as error:
        raise ModelError(
            f"{path} is not a checkpoint of this run; delete it to start again: {cause(error):.200}"
        ) from error
    if "cpu_random" in values:
        torch.set_rng_state(values["cpu_random"])
    if "cuda_random" in values and next(network.parameters()).is_cuda:
        torch.cuda.set_rng_state(values["cuda_random"])
    return steps_done


def _get_state(holder: Any) -> Any:
    if isinstance(holder, Random):
        return holder.getstate()
    if isinstance(holder, np.random.Generator):
        return holder.bit_generator.state
    return holder if isinstance(holder, dict) else holder.state_dict()


def _set_state(holder: Any, value: Any) -> None:
    if isinstance(holder, Random):
        holder.setstate(value)
    elif isinstance(holder, np.random.Generator):
        holder.bit_generator.state = value
    elif isinstance(holder, dict):
        holder.update({name: value[name].to(tensor.device) for name, tensor in holder.items()})
    else:
        holder.load_state_dict(value)
    if isinstance(holder, torch.optim.Optimizer):
        _match_memory_layout(holder)


def _match_memory_layout(optimiser: torch.optim.Optimizer) -> None:
    """Lays out each moment as its parameter is, which a fused optimiser assumes unchecked."""
    for parameter, moments in optimiser.state.items():
        for name, moment in moments.items():
            if isinstance(moment, Tensor) and moment.ndim and moment.shape == parameter.shape:
                moments[name] = torch.empty_like(parameter).copy_(moment)


def _to_json(value: Any, tensors: dict[str, Tensor]) -> Any:
    """Converts a nested value for JSON, and adds the tensors in it to `tensors`."""
    if isinstance(value, Tensor):
        name = f"state/{len(tensors)}"
        tensors[name] = value.clone()  # safetensors refuses tensors that share memory
        return {"tensor": name}
    if isinstance(value, dict):
        return {"dict": [[key, _to_json(item, tensors)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [_to_json(item, tensors) for item in value]}
    if isinstance(value, list):
        return [_to_json(item, tensors) for item in value]
    return value


def _from_json(value: Any, tensors: dict[str, Tensor]) -> Any:
    """Reverses `_to_json`, and removes the tensors that it refers to from `tensors`."""
    match value:
        case {"tensor": name}:
            return tensors.pop(name)
        case {"dict": items}:
            return {key: _from_json(item, tensors) for key, item in items}
        case {"tuple": items}:
            return tuple(_from_json(item, tensors) for item in items)
        case list():
            return [_from_json(item, tensors) for item in value]
    return value
