"""Writes a two-layer llama model with seeded random weights, as GGUF version 3."""

import math
import random
import struct
from array import array

EMBEDDING, FEED_FORWARD, LAYERS, HEADS, KEY_HEADS, VOCABULARY = 256, 512, 2, 4, 2, 512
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


def metadata():
    tokens = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL)]
    tokens += [(f"<0x{byte:02X}>", BYTE) for byte in range(256)]
    tokens += [(f"\u2581w{number}", NORMAL) for number in range(len(tokens), VOCABULARY)]
    return [
        entry("general.architecture", STRING, "llama"),
        entry("llama.context_length", UINT32, 256),
        entry("llama.embedding_length", UINT32, EMBEDDING),
        entry("llama.block_count", UINT32, LAYERS),
        entry("llama.feed_forward_length", UINT32, FEED_FORWARD),
        entry("llama.attention.head_count", UINT32, HEADS),
        entry("llama.attention.head_count_kv", UINT32, KEY_HEADS),
        entry("llama.attention.layer_norm_rms_epsilon", FLOAT32, 1e-5),
        entry("llama.rope.dimension_count", UINT32, EMBEDDING // HEADS),
        entry("tokenizer.ggml.model", STRING, "llama"),
        entry("tokenizer.ggml.tokens", STRING, [text for text, _ in tokens]),
        entry("tokenizer.ggml.scores", FLOAT32, [0.0] * VOCABULARY),
        entry("tokenizer.ggml.token_type", INT32, [kind for _, kind in tokens]),
    ]


def tensor_shapes():
    keys = EMBEDDING * KEY_HEADS // HEADS
    layer = {
        "attn_norm": [EMBEDDING], "attn_q": [EMBEDDING, EMBEDDING], "attn_k": [EMBEDDING, keys],
        "attn_v": [EMBEDDING, keys], "attn_output": [EMBEDDING, EMBEDDING], "ffn_norm": [EMBEDDING],
        "ffn_gate": [EMBEDDING, FEED_FORWARD], "ffn_up": [EMBEDDING, FEED_FORWARD],
        "ffn_down": [FEED_FORWARD, EMBEDDING],
    }
    return {"token_embd": [EMBEDDING, VOCABULARY], "output_norm": [EMBEDDING],
            "output": [EMBEDDING, VOCABULARY],
            **{f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()}}


def weights(name, shape, rng):
    if len(shape) == 1:
        return array("f", [1.0] * shape[0])
    # Larger output weights make the predictions sharp, so that an error shows in the divergence.
    deviation = (3 if name == "output" else 1) / math.sqrt(shape[0])
    return array("f", [rng.gauss(0, deviation) for _ in range(math.prod(shape))])


def write_model(path):
    rng, entries, shapes = random.Random(1), metadata(), tensor_shapes()
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(entries)) + b"".join(entries)
    data = bytearray()
    for name, shape in shapes.items():
        header += encode(STRING, name + ".weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, FLOAT_TENSOR, len(data))
        data += weights(name, shape, rng).tobytes()
    path.write_bytes(header + bytes(-len(header) % ALIGNMENT) + data)
