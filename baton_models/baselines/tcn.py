"""A temporal convolutional network: three residual blocks of causal, dilated convolutions."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from baton_models.neural.classifier import PROTOCOL, Classifier
from baton_models.neural.fusing import fused
from baton_models.neural.fusion import Branches
from baton_models.neural.layers import Size, Tokens, masked, mean_of, present

KERNEL = 3
DILATIONS = (1, 2, 4)


class Convolution(nn.Conv1d):
    """On (examples, steps, channels), the order in which a GPU convolves fastest."""

    def forward(self, input: Tensor) -> Tensor:
        image, kernel = input[:, None].permute(0, 3, 1, 2), self.weight[:, :, None]
        return functional.conv2d(image, kernel, self.bias, dilation=(1, *self.dilation))[:, :, 0].mT


class ChannelDropout(nn.Dropout):
    """Drops a channel at all steps of an example."""

    def forward(self, input: Tensor) -> Tensor:
        return input * super().forward(torch.ones_like(input[:, :1]))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, dilation: int, dropout: float) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for width in (inputs, outputs):
            past = nn.ConstantPad2d((0, 0, (KERNEL - 1) * dilation, 0), 0)
            layers += [past, Convolution(width, outputs, KERNEL, dilation=dilation), nn.ReLU(), ChannelDropout(dropout)]
        self.layers = nn.Sequential(*layers)
        self.skip = nn.Identity() if inputs == outputs else Convolution(inputs, outputs, 1)

    def forward(self, values: Tensor) -> Tensor:
        return functional.relu(self.layers(values) + self.skip(values))


class Branch(nn.Module):
    """A step sees 29 steps, which is less than the window. So the last one is read beside the mean of all."""

    def __init__(self, name: str, inputs: int, size: Size) -> None:
        super().__init__()
        widths = (2 * inputs, size.width // 2, size.width, size.width)
        shapes = zip(widths, widths[1:], DILATIONS, strict=False)
        self.blocks = nn.Sequential(*(Residual(*shape, size.dropout) for shape in shapes))
        self.out = nn.Linear(2 * size.width, size.width)

    def steps(self, values: Tensor) -> Tokens:
        return Tokens(self.blocks(masked(values)), present(values))

    @fused
    def forward(self, values: Tensor) -> Tensor:
        steps = self.steps(values)
        return self.out(torch.cat([steps.values[:, -1], mean_of(steps)], dim=1))


NETWORK = Classifier(partial(Branches, branch=Branch), settings=PROTOCOL)
MODEL = NETWORK.model()
