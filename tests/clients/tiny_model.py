"""Writes a two-layer llama model with seeded random weights, as GGUF version 3."""

import hashlib
import math
import random
import struct
from array import array
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Shape:
    embedding: int
    feed_forward: int
    heads: int
    key_heads: int


TINY = Shape(256, 512, 4, 2)
# The layers of a model of a billion parameters.
REAL_WIDTH = Shape(2048, 8192, 32, 8)
LAYERS, VOCABULARY = 2, 512
# A large tensor repeats its weights after this many, which is a prime so that its rows differ.
PERIOD = 131101
ALIGNMENT = 32

# GGUF's codes for the types of metadata, and for a tensor of floats.
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
FLOAT_TENSOR = 0
# llama.cpp's kinds of token.
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6


def encode(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def entry(key, kind, value):
    if not isinstance(value, list):
        return encode(STRING, key) + encode(UINT32, kind) + encode(kind, value)
    return (encode(STRING, key) + struct.pack("<IIQ", ARRAY, kind, len(value))
            + b"".join(encode(kind, item) for item in value))


def metadata(model):
    tokens = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL)]
    tokens += [(f"<0x{byte:02X}>", BYTE) for byte in range(256)]
    tokens += [(f"\u2581w{number}", NORMAL) for number in range(len(tokens), VOCABULARY)]
    return [
        entry("general.architecture", STRING, "llama"),
        entry("llama.context_length", UINT32, 256),
        entry("llama.embedding_length", UINT32, model.embedding),
        entry("llama.block_count", UINT32, LAYERS),
        entry("llama.feed_forward_length", UINT32, model.feed_forward),
        entry("llama.attention.head_count", UINT32, model.heads),
        entry("llama.attention.head_count_kv", UINT32, model.key_heads),
        entry("llama.attention.layer_norm_rms_epsilon", FLOAT32, 1e-5),
        entry("llama.rope.dimension_count", UINT32, model.embedding // model.heads),
        entry("tokenizer.ggml.model", STRING, "llama"),
        entry("tokenizer.ggml.tokens", STRING, [text for text, _ in tokens]),
        entry("tokenizer.ggml.scores", FLOAT32, [0.0] * VOCABULARY),
        entry("tokenizer.ggml.token_type", INT32, [kind for _, kind in tokens]),
    ]


def tensor_shapes(model):
    width, inner = model.embedding, model.feed_forward
    keys = width * model.key_heads // model.heads
    layer = {
        "attn_norm": [width], "attn_q": [width, width], "attn_k": [width, keys],
        "attn_v": [width, keys], "attn_output": [width, width], "ffn_norm": [width],
        "ffn_gate": [width, inner], "ffn_up": [width, inner], "ffn_down": [inner, width],
    }
    return {"token_embd": [width, VOCABULARY], "output_norm": [width],
            "output": [width, VOCABULARY],
            **{f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()}}


def weights(name, shape, rng):
    if len(shape) == 1:
        return array("f", [1.0] * shape[0])
    # Larger output weights make the predictions sharp, so that an error shows in the divergence.
    deviation = (3 if name == "output" else 1) / math.sqrt(shape[0])
    count = math.prod(shape)
    values = array("f", [rng.gauss(0, deviation) for _ in range(min(count, PERIOD))])
    return (values * math.ceil(count / PERIOD))[:count]


def recipe_of(model):
    """A name for the model that changes with its contents."""
    return hashlib.sha256(repr(model).encode() + Path(__file__).read_bytes()).hexdigest()[:8]


def write_model(path, model):
    rng, entries, shapes = random.Random(1), metadata(model), tensor_shapes(model)
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(entries)) + b"".join(entries)
    data = bytearray()
    for name, shape in shapes.items():
        header += encode(STRING, name + ".weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, FLOAT_TENSOR, len(data))
        data += weights(name, shape, rng).tobytes()
    with path.open("wb") as file:
        file.writelines((header, bytes(-len(header) % ALIGNMENT), data))
