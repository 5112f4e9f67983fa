"""Embedding strings with a Hugging Face encoder. Needs the `embed` extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polysim.arrays import Vectors
from polysim.errors import PolysimError, needs_extra
from polysim.progress import Report

_BATCH_TOKENS = 4096


class Encoder:
    """Turns a string into the mean of an encoder's last layer over its tokens.

    Only safetensors weights are read, and no code from the model's repository is run.

    Args:
        source: The encoder's name at Hugging Face, or its folder.
        with_special: Whether the tokens that the encoder adds at each end count too.

    Raises:
        PolysimError: If the encoder cannot be loaded.
    """

    def __init__(self, source: str, *, with_special: bool = True) -> None:
        with needs_extra("embed"):
            import torch
            import transformers

        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # it reports each unused head of a checkpoint
        try:
            with torch.random.fork_rng(devices=[]):
                self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                    source, trust_remote_code=False
                )
                self._model = transformers.AutoModel.from_pretrained(
                    source, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
                ).eval()
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise PolysimError(f"{source}: cannot be loaded as an encoder: {cause}") from None
        finally:
            transformers.logging.set_verbosity(verbosity)
        self._with_special = with_special
        self.size = int(self._model.config.hidden_size)
        positions = getattr(self._model.config, "max_position_embeddings", 514)
        self._window = min(self._tokenizer.model_max_length, positions - 2) - 2

    @property
    def ignores_case(self) -> bool:
        """Whether it reads benzene, c1ccccc1, as cyclohexane."""
        return bool(
            self._tokenizer("c1ccccc1")["input_ids"] == self._tokenizer("C1CCCCC1")["input_ids"]
        )

    def check(self, text: str) -> None:
        """Refuses a text of which the encoder would not see all.

        Args:
            text: A SMILES or a sequence.

        Raises:
            PolysimError: If the text has no token, or an unknown one.
        """
        self._windows(text)

    def __call__(self, texts: Sequence[str], report: Report = bool) -> Vectors:
        """Embeds strings. One longer than the model's window is read in several windows.

        Args:
            texts: SMILES or sequences.
            report: Called with the share that is done, from 0 to 1.

        Returns:
            A row of `size` numbers for each string.
        """
        windows = sorted(
            ((window, row) for row, text in enumerate(texts) for window in self._windows(text)),
            key=lambda pair: -len(pair[0]),
        )
        sums, counts = np.zeros((len(texts), self.size), np.float32), np.zeros((len(texts), 1))
        done = 0
        while done < len(windows):
            batch = windows[done : done + max(_BATCH_TOKENS // len(windows[done][0]), 1)]
            ids, rows = zip(*batch, strict=True)
            states, mask = self._states(ids)
            np.add.at(sums, list(rows), (states * mask[..., None]).sum(axis=1))
            np.add.at(counts, list(rows), mask.sum(axis=1, keepdims=True))
            done += len(batch)
            report(done / len(windows))
        return (sums / counts).astype(np.float32)

    def _windows(self, text: str) -> list[list[int]]:
        tokens = self._tokenizer(text, return_special_tokens_mask=True, verbose=False)
        ids, special = tokens["input_ids"], tokens["special_tokens_mask"]
        if all(special):
            raise PolysimError(f"the encoder finds no token in {text!r:.80}")
        if any(
            i == self._tokenizer.unk_token_id and not s for i, s in zip(ids, special, strict=True)
        ):
            raise PolysimError(f"the encoder reads some or all of {text!r:.80} as an unknown token")
        first, last = special.index(0), len(ids) - special[::-1].index(0)
        return [
            ids[:first] + ids[start : min(start + self._window, last)] + ids[last:]
            for start in range(first, last, self._window)
        ]

    def _states(self, windows: Sequence[list[int]]) -> tuple[Any, Any]:
        import torch

        padding = self._tokenizer.pad_token_id or 0
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, windows)), True, padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([[len(window)] for window in windows])
        with torch.inference_mode():
            states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        if not self._with_special:
            mask &= ~torch.isin(ids, torch.tensor(self._tokenizer.all_special_ids))
        return states.numpy(), mask.numpy()
