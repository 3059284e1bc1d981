"""A real language model on a free loopback port: SmolLM2 1.7B at four bits, served by llama.cpp.

`python -m tests.integration.llama` serves it until you press Enter, for trying the app and for benchmarks.
"""

import json
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gguf
from huggingface_hub import cached_assets_path, snapshot_download
from safetensors import safe_open

from ntma.files import replacing
from tests.app.serving import wait_until

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
NAME = "SmolLM2-1.7B-Instruct-Q4_0"


def _weights() -> Path:
    """Converted from the publisher's own safetensors, once."""
    path = cached_assets_path("ntma") / f"{NAME}.gguf"
    if not path.exists():
        source = snapshot_download(REPOSITORY, allow_patterns=["*.json", "model.safetensors", "merges.txt"])
        with replacing(path) as scratch:
            _convert(Path(source), scratch)
    return path


def _convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    n_heads = config["num_attention_heads"]
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(n_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokens = [token for token, *_ in gguf.BpeVocab(source).all_tokens()]
    special = {token["id"] for token in json.loads((source / "tokenizer.json").read_bytes())["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = [gguf.TokenType.CONTROL if at in special else gguf.TokenType.NORMAL for at in range(len(tokens))]
    writer.add_token_types(kinds)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(source / "model.safetensors", "pt") as tensors:
        for name in tensors.keys():  # noqa: SIM118
            values = tensors.get_tensor(name).float().numpy()
            if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
                values = values.reshape(n_heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            kind = gguf.GGMLQuantizationType["Q8_0" if "embed" in name else "Q4_0"]
            if values.ndim == 1:
                kind = gguf.GGMLQuantizationType.F32
            writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(folder: Path, context: int = 4096) -> Iterator[str]:
    """Yields its address. The context is as small as a default Ollama's."""
    program = shutil.which("llama-server")
    assert program, "Install llama.cpp, such as with: conda install -c conda-forge llama.cpp"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--alias {NAME} --host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size {context}"
    log = folder / "llama.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [program, "--model", _weights(), *options.split()], stdout=output, stderr=subprocess.STDOUT
        )

    def is_ready():
        text = log.read_text(encoding="utf-8", errors="replace")
        assert process.poll() is None, text
        return "model loaded" in text

    try:
        wait_until(is_ready)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, llama_server(Path(scratch)) as address:
        print(address, NAME, flush=True)
        input("Press Enter to stop. ")
