"""A real llama-server on loopback: its tokenizer, templates, prompt cache and errors.

Its model has one layer and SmolLM2's tokenizer, and answers "OK" to everything.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from importlib import import_module
from pathlib import Path

# Read at import, before the tests' fixtures clear the environment.
SERVER = os.environ.get("MAGIC_HERMES_LLAMA_SERVER") or shutil.which("llama-server")
_CACHE = Path(__file__).parents[2] / ".cache" / "tokenizers"
_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_WIDTH = 32

CHATML = """
{%- if tools %}<|im_start|>system
{% for tool in tools %}{{ tool | tojson }}
{% endfor %}Call one inside <tool_call></tool_call>.<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
STRICT = (
    """
{%- set turn = namespace(users=true) %}
{%- for message in messages %}
{%- if message.role in ["user", "assistant"] and not message.tool_calls %}
{%- if (message.role == "user") != turn.users %}
{{- raise_exception("Conversation roles must alternate user/assistant/user/assistant/...") }}
{%- endif %}
{%- set turn.users = not turn.users %}
{%- endif %}
{%- endfor %}"""
    + CHATML
)


def write_model(path: Path) -> Path:
    gguf, numpy, hub = map(import_module, ("gguf", "numpy", "huggingface_hub"))
    saved = hub.hf_hub_download(_TOKENIZER, "tokenizer.json", cache_dir=_CACHE)
    tokenizer = json.loads(Path(saved).read_text("utf-8"))
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(1)
    writer.add_context_length(131_072)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_WIDTH)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(vocabulary["<|im_start|>"])
    writer.add_eos_token_id(vocabulary["<|im_end|>"])
    writer.add_add_bos_token(False)
    # The layer adds nothing, so each token depends on the last: "OK" after any, the end after "OK".
    embedding, output = numpy.zeros((2, len(tokens), _WIDTH), "float32")
    embedding[:, 0], embedding[vocabulary["OK"], :2] = 1, (0, 1)
    output[vocabulary["OK"], 0] = output[vocabulary["<|im_end|>"], 1] = 10
    tensors = {"token_embd": embedding, "output": output}
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        tensors[name] = numpy.ones(_WIDTH, "float32")
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = numpy.zeros((_WIDTH, _WIDTH), "float32")
    for name, tensor in tensors.items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


class LlamaServer:
    def __init__(self, model: Path, folder: Path, window: int, template: str = CHATML) -> None:
        assert SERVER
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        self.url, self._log = f"http://127.0.0.1:{port}", folder / "llama-server.log"
        options = f"--host 127.0.0.1 --port {port} -c {window} -np 1 -t 1 -fa off --jinja --metrics"
        (folder / "template.jinja").write_text(template)
        files = ["-m", str(model), "--chat-template-file", str(folder / "template.jinja")]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [SERVER, *files, *options.split()], stdout=log, stderr=subprocess.STDOUT
            )

    def __enter__(self) -> LlamaServer:
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self._get("/health")
            except OSError:
                time.sleep(0.1)
            else:
                return self
        self.__exit__()
        raise RuntimeError(f"llama-server did not start:\n{self.log()[-2000:]}")

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def evaluated_tokens(self) -> int:
        """The prompt tokens that the server did not find in its cache, by its own count."""
        found = re.search(r"^llamacpp:prompt_tokens_total (\S+)", self._get("/metrics"), re.M)
        assert found
        return int(float(found[1]))

    def _get(self, path: str) -> str:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path, timeout=30) as response:
            return str(response.read().decode())
