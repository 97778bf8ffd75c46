"""An LSTM classifier that gives a packed `nn.LSTM`'s numbers without packing.

Packed input misses the fused CPU kernel. Padding after a sequence cannot change the states before
it, so each direction runs as its own forward LSTM on padded input, and the backward one reads each
sequence reversed within its own length.
"""

import torch
from torch import Tensor, nn

# Few enough to stay in a core's cache.
_DRAWS_AT_ONCE = 2**15


class Classifier(nn.Module):
    """A linear layer on the last layer's final hidden states."""

    def __init__(
        self,
        input_size: int,
        classes: int,
        hidden_size: int,
        num_layers: int,
        dropout: float,
        bidirectional: bool,
    ) -> None:
        super().__init__()
        directions = 2 if bidirectional else 1
        widths = [input_size] + [hidden_size * directions] * (num_layers - 1)
        self.forwards = nn.ModuleList(nn.LSTM(width, hidden_size) for width in widths)
        self.backwards = nn.ModuleList(
            nn.LSTM(width, hidden_size) for width in widths if bidirectional
        )
        self._keep = 1 - dropout
        self.output = nn.Linear(hidden_size * directions, classes)

    def draw_masks(self, steps: int, reviews: int) -> list[Tensor]:
        """Draw what dropout keeps of each layer's input but the first's, as in nn.LSTM."""
        if not self.training or self._keep == 1:
            return []
        shape, device = (steps, reviews, self.output.in_features), self.output.weight.device
        return [_draw_mask(shape, self._keep, device) for _ in range(len(self.forwards) - 1)]

    def forward(self, inputs: Tensor, lengths: Tensor, masks: list[Tensor] | None = None) -> Tensor:
        """Return logits for `inputs` of shape (step, review, feature), padded at the end.

        Given its `masks`, a review gets the same dropout in whichever pass it comes.
        """
        if masks is None:
            masks = self.draw_masks(len(inputs), len(lengths))
        reviews = torch.arange(len(lengths), device=inputs.device)
        steps = torch.arange(len(inputs), device=inputs.device)[:, None]
        mirrored_steps = torch.where(steps < lengths, lengths - 1 - steps, steps)
        mirrored_rows = (mirrored_steps * len(lengths) + reviews).flatten()
        final_rows = (lengths - 1) * len(lengths) + reviews

        def reverse(sequences: Tensor) -> Tensor:
            return sequences.flatten(0, 1).index_select(0, mirrored_rows).view_as(sequences)

        states: list[Tensor] = []
        for layer, forward_lstm in enumerate(self.forwards):
            if states:
                inputs = states[0]
                if self.backwards:
                    inputs = torch.cat([inputs, reverse(states[1])], 2)
                if masks:
                    inputs = inputs * masks[layer - 1].to(inputs.dtype).div_(self._keep)
            states = [forward_lstm(inputs)[0]]
            if self.backwards:
                states.append(self.backwards[layer](reverse(inputs))[0])

        final = [state.flatten(0, 1).index_select(0, final_rows) for state in states]
        logits: Tensor = self.output(torch.cat(final, 1))
        return logits


def _draw_mask(shape: tuple[int, ...], keep: float, device: torch.device) -> Tensor:
    """Draw ones and zeros as bytes, which a CPU turns into floats much faster than bools."""
    mask = torch.empty(shape, dtype=torch.bool, device=device)
    if mask.is_cpu:
        # These are the very draws of bernoulli_, which takes over twice as long for them.
        for part in torch.split(mask.view(-1), _DRAWS_AT_ONCE):
            torch.lt(torch.rand(len(part), dtype=torch.float64), keep, out=part)
    else:
        mask.bernoulli_(keep)
    return mask.view(torch.uint8)
