"""Gradient descent on a small network, compiled by XLA."""

import os

# Autotuning would launch a different number of kernels on each run.
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp


def loss(weights, inputs):
    return jnp.mean(jnp.tanh(jnp.tanh(inputs @ weights[0]) @ weights[1]) ** 2)


@jax.jit
def step(weights, inputs):
    value, gradients = jax.value_and_grad(loss)(weights, inputs)
    return [weight - 0.1 * gradient for weight, gradient in zip(weights, gradients, strict=True)], value


keys = jax.random.split(jax.random.key(0), 3)
weights = [jax.random.normal(key, (128, 128)) / 8 for key in keys[:2]]
inputs = jax.random.normal(keys[2], (64, 128))
for _ in range(10):
    weights, value = step(weights, inputs)
print(jax.default_backend(), f"{float(value):.4f}")
