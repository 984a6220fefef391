"""Takes two training steps of a small vision transformer under torch.compile."""

import torch
from torch import nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WIDTH, HEADS, PATCH, SIDE, CLASSES = 192, 3, 8, 64, 10


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.before_attention = nn.LayerNorm(WIDTH)
        self.queries_keys_values = nn.Linear(WIDTH, 3 * WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, tokens):
        batch, count, _ = tokens.shape
        parts = self.queries_keys_values(self.before_attention(tokens))
        query, key, value = parts.view(batch, count, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.mix(attended.transpose(1, 2).reshape(batch, count, WIDTH))
        return tokens + self.feed_forward(tokens)


class Transformer(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, stride=PATCH)
        self.positions = nn.Parameter(torch.randn((SIDE // PATCH) ** 2, WIDTH) / 50)
        self.blocks = nn.Sequential(*(Block() for _ in range(depth)), nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, images):
        tokens = self.patches(images).flatten(2).transpose(1, 2) + self.positions
        return self.head(self.blocks(tokens).mean(dim=1))


torch.manual_seed(0)
model = Transformer(depth=4 if DEVICE == "cuda" else 1).to(DEVICE)
compiled = torch.compile(model)
images = torch.randn(16, 3, SIDE, SIDE).to(DEVICE)
labels = torch.arange(16, device=DEVICE) % CLASSES

for _ in range(2):
    model.zero_grad()
    loss = functional.cross_entropy(compiled(images), labels)
    loss.backward()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter -= 0.01 * parameter.grad
    print(f"loss {loss.item():.4f} gradient {model.positions.grad.norm().item():.4e}")
