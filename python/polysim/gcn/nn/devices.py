"""Where torch computes, and with which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from polysim.errors import PolysimError


@contextmanager
def seeded(*seed: int, device: str = "cpu") -> Iterator[np.random.Generator]:
    """Seeds torch for a while, and leaves its own random state as it was.

    Args:
        *seed: numbers that name the stream.
        device: whose generator to seed.

    Yields:
        A NumPy generator of the same stream.
    """
    random = np.random.default_rng(seed)
    kind = torch.device(device).type
    with torch.random.fork_rng(
        [] if kind == "cpu" else [device], device_type="cuda" if kind == "cpu" else kind
    ):
        # torch.manual_seed would also reset GPUs that are not in use, and so not restored.
        (torch.default_generator if kind == "cpu" else torch).manual_seed(
            int(random.integers(2**62))
        )
        yield random


def checked_device(name: str) -> str:
    """Tries a device.

    Args:
        name: as torch spells it.

    Returns:
        The name.

    Raises:
        PolysimError: if it cannot be used.
    """
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise PolysimError(
            f'device "{name}" cannot be used: {str(error).splitlines()[0]:.200}'
        ) from None
    return name
