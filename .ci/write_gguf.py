"""Downloads SmolLM2-360M-Instruct and writes it as a GGUF file for llama-server, with a template for tool calls.

Usage: write_gguf.py MODEL_FOLDER OUTPUT
"""

import json
import os
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

RELEASE = "HuggingFaceTB/SmolLM2-360M-Instruct/resolve/a10cc1512eabd3dde888204e902eca88bddb4951"

Json = dict[str, Any]
Weights = NDArray[np.float32]


def main(folder: Path, output: Path) -> None:
    config = json.loads(fetch(folder, "config.json").read_bytes())
    draft = output.with_suffix(".part")
    writer = gguf.GGUFWriter(draft, "llama")
    describe_model(writer, config)
    describe_tokenizer(writer, json.loads(fetch(folder, "tokenizer.json").read_bytes()), config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(fetch(folder, "model.safetensors")):
        if "q_proj" in name or "k_proj" in name:
            weights = interleave(weights, config["hidden_size"] // config["num_attention_heads"])
        target = names.get_name(name, try_suffixes=(".weight",))
        assert target is not None, name
        writer.add_tensor(target, weights.astype(np.float16) if weights.ndim == 2 else weights)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.rename(output)


def fetch(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
        draft = path.with_suffix(".part")
        urllib.request.urlretrieve(f"{hub}/{RELEASE}/{name}", draft)
        draft.rename(path)
    return path


def describe_model(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json, config: Json) -> None:
    vocabulary: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    markers = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in markers else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    # The model's own template leaves tools out.
    writer.add_chat_template(Path(__file__).with_name("tools.jinja").read_text())


def tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Reads a safetensors file of bfloat16, which numpy lacks: it is the upper half of a float32."""
    data = memoryview(path.read_bytes())
    header_end = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(bytes(data[8:header_end])).items():
        if name != "__metadata__":
            start, end = entry["data_offsets"]
            halves = np.frombuffer(data[header_end + start : header_end + end], dtype="<u2")
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave(weights: Weights, head_size: int) -> Weights:
    """llama.cpp rotates neighbouring rows together, where Transformers pairs the two halves of a head."""
    return weights.reshape(-1, 2, head_size // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
