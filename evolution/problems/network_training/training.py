"""One training run of one network."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.optimizer import Optimizer

from ...baselines.isolation import Isolation
from ..base import raise_if_stopped
from .images import Images

type MakeOptimizer = Callable[[Iterator[tuple[str, nn.Parameter]]], Optimizer]
TEST_BATCH = 500


class Training:
    """A seed fixes the initial weights and the batches, whatever the optimiser."""

    def __init__(
        self,
        make_model: Callable[[], nn.Module],
        make_optimizer: MakeOptimizer,
        images: Images,
        batch: int,
        seed: int,
    ) -> None:
        self._images, self._batch, self._isolation = images, batch, Isolation(seed)
        with self._isolation.entered():
            model: Any = make_model().float()
        self.model: nn.Module = model.to(memory_format=torch.channels_last)
        self.optimizer = make_optimizer(self.model.named_parameters())
        self.diverged = False

    def epoch(self) -> None:
        """Once a loss is not finite, training has `diverged`, and is over."""
        with self._isolation.entered():
            for rows in torch.randperm(len(self._images.labels)).split(self._batch):
                raise_if_stopped()
                pixels, labels = _tensors(self._images, rows.numpy())
                loss = nn.functional.cross_entropy(self.model(pixels), labels)
                self.diverged |= not math.isfinite(loss.item())
                if self.diverged:
                    return
                self.optimizer.zero_grad()
                loss.backward()
                self.optimizer.step()

    def accuracy(self, images: Images) -> float:
        """NaN after divergence."""
        right = 0
        with self._isolation.entered(), torch.no_grad():
            for start in range(0, len(images.labels), TEST_BATCH):
                pixels, labels = _tensors(images, slice(start, start + TEST_BATCH))
                if self.diverged or not (scores := self.model(pixels)).isfinite().all():
                    return math.nan
                right += int((scores.argmax(1) == labels).sum())
        return right / len(images.labels)


def _tensors(images: Images, rows: Any) -> tuple[Tensor, Tensor]:
    pixels = torch.from_numpy(images.pixels[rows])
    return pixels.float() / 255 if pixels.dtype == torch.uint8 else pixels, torch.from_numpy(
        images.labels[rows]
    )
