"""Takes two training steps of a small transformer with JAX."""

import jax
import jax.numpy as jnp
import numpy

WIDTH, HEADS, DEPTH, LENGTH, WORDS, BATCH = 256, 4, 4, 64, 512, 8
random = numpy.random.default_rng(0)


def weights(rows, columns):
    return jnp.asarray((random.standard_normal((rows, columns)) / rows**0.5).astype("float32"))


def normalize(tokens):
    centered = tokens - tokens.mean(axis=-1, keepdims=True)
    return centered * jax.lax.rsqrt((centered**2).mean(axis=-1, keepdims=True) + 1e-5)


def attend(layer, tokens):
    parts = (tokens @ layer["attention"]).reshape(BATCH, LENGTH, 3, HEADS, -1)
    query, key, value = (parts[:, :, index] for index in range(3))
    scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) / (WIDTH // HEADS) ** 0.5
    scores = jnp.where(jnp.tri(LENGTH, dtype=bool), scores, -1e9)
    attended = jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), value)
    return attended.reshape(tokens.shape) @ layer["mix"]


def loss_of(model, text):
    tokens = model["words"][text[:, :-1]] + model["positions"]
    for layer in model["layers"]:
        tokens += attend(layer, normalize(tokens))
        tokens += jax.nn.gelu(normalize(tokens) @ layer["up"]) @ layer["down"]
    chances = jax.nn.log_softmax(normalize(tokens) @ model["words"].T)
    return -jnp.take_along_axis(chances, text[:, 1:, None], axis=-1).mean()


@jax.jit
def step(model, text):
    loss, gradients = jax.value_and_grad(loss_of)(model, text)
    return loss, jax.tree.map(lambda value, gradient: value - 0.1 * gradient, model, gradients)


model = {
    "words": weights(WORDS, WIDTH),
    "positions": weights(LENGTH, WIDTH),
    "layers": [
        {
            "attention": weights(WIDTH, 3 * WIDTH),
            "mix": weights(WIDTH, WIDTH),
            "up": weights(WIDTH, 4 * WIDTH),
            "down": weights(4 * WIDTH, WIDTH),
        }
        for _ in range(DEPTH)
    ],
}
text = jnp.asarray(random.integers(WORDS, size=(BATCH, LENGTH + 1), dtype="int32"))
for _ in range(2):
    loss, model = step(model, text)
    print(f"loss {float(loss):.4f}")
