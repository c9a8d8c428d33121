"""Safetensors to GGUF, for the few kinds of model that are known to come out right."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from numpy.typing import NDArray

from kess.errors import KessError

ARCHITECTURES = {"LlamaForCausalLM": "llama", "SmolLM3ForCausalLM": "smollm3"}
DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
# A model with more weights than this is stored at four bits a weight, and a smaller one at eight.
LARGE = 1_000_000_000
CHUNK_VALUES = 1 << 20
MAX_HEADER_BYTES = 100_000_000

# Each of these changes the arithmetic, and has no counterpart in what is written here.
UNSUPPORTED = (
    "rope_scaling",
    "quantization_config",
    "attention_bias",
    "mlp_bias",
    "rope_interleaved",
    "use_sliding_window",
)

_BYTES = {"type": "ByteLevel", "add_prefix_space": False}
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows a way of splitting text only by name, and a wrong name degrades a model silently.
PRE_TOKENIZERS: dict[str, list[dict[str, Any]]] = {
    "smollm": [{"type": "Digits", "individual_digits": True}, {**_BYTES, "use_regex": True}],
    "smaug-bpe": [
        {"type": "Split", "pattern": {"Regex": _WORDS}, "behavior": "Isolated", "invert": False},
        {**_BYTES, "use_regex": False},
    ],
}


@dataclass(frozen=True)
class Tensor:
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]


class Unsupported(Exception):
    """The model is sound, but has something that would not be converted rightly."""


def vet(folder: Path, name: str) -> None:
    """Refuse a model by its small files, so that its weights need not be downloaded."""
    with _explained(name):
        _describe(folder, None)


def convert(folder: Path, target: Path, name: str, advance: Callable[[float], None]) -> None:
    """Write the model as a GGUF, telling `advance` the share that is done."""
    with _explained(name), closing(_describe(folder, target)) as writer:
        config = _json(folder / "config.json")
        tensors = _tensors(folder)
        _check_shapes(tensors, config)
        total = sum(math.prod(tensor.shape) for tensor in tensors.values())
        large = total > LARGE
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0 if large else gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)

        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        kinds = {key: _kind(key, tensor, large) for key, tensor in tensors.items()}
        for key, tensor in tensors.items():
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, kinds[key])
            known = names.get_name(key, try_suffixes=(".weight",))
            writer.add_tensor_info(str(known), shape, np.dtype(np.uint8), math.prod(shape), kinds[key])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()

        assert writer.fout is not None
        out = writer.fout[0]
        done = 0
        for key, tensor in tensors.items():
            writer.write_padding(out, out.tell())
            rotary = key.endswith(("q_proj.weight", "k_proj.weight"))
            for rows in _rows(tensor, _head_size(config) if rotary else None):
                out.write(gguf.quantize(rows, kinds[key]).tobytes())
                done += rows.size
                advance(done / total)
        writer.write_padding(out, out.tell())


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn what Python raises on files of the wrong shape into an error for the user."""
    try:
        yield
    except Unsupported as error:
        raise KessError(
            f"local/{name} cannot be converted: {error} is not supported. "
            "Name a GGUF of this model instead; see docs/local.md."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise KessError(
            f"local/{name} is damaged or incomplete: {cause}. Delete its files and download it again."
        ) from None


def _json(path: Path) -> Any:
    if not path.is_file():
        raise KeyError(path.name)
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise ValueError(f"{path.name} is not JSON") from None


def _head_size(config: Any) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _kv_heads(config: Any) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _describe(folder: Path, target: Path | None) -> gguf.GGUFWriter:
    """A writer that holds the model's sizes and tokenizer, and has not opened its file yet."""
    config = _json(folder / "config.json")
    architecture = (config.get("architectures") or ["unnamed"])[0]
    if architecture not in ARCHITECTURES:
        raise Unsupported(f"the architecture {architecture}")
    for key in UNSUPPORTED:
        if config.get(key):
            raise Unsupported(key)
    rope = config.get("rope_parameters") or {}
    if rope.get("rope_type", "default") != "default":
        raise Unsupported("rope_scaling")
    if config.get("hidden_act", "silu") != "silu":
        raise Unsupported(f"the activation {config['hidden_act']}")
    if not _has_usual_rotation(config):
        raise Unsupported("this pattern of no_rope_layers")

    writer = gguf.GGUFWriter(target, ARCHITECTURES[architecture])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_kv_heads(config))
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(float(rope.get("rope_theta") or config.get("rope_theta", 10_000)))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    _add_tokenizer(writer, folder, config)
    return writer


def _has_usual_rotation(config: Any) -> bool:
    """llama.cpp leaves rotation out of every fourth layer of SmolLM3, whatever the file says."""
    if config.get("no_rope_layer_interval", 4) != 4:
        return False
    # Despite its name, the list has a 1 for each layer that is rotated.
    flags = config.get("no_rope_layers") or []
    return all(bool(rotated) == (layer % 4 != 3) for layer, rotated in enumerate(flags))


def _pre_tokenizer(tokenizer: Any) -> str | None:
    """llama.cpp's name for the way in which this tokenizer splits text, if it is a known one."""
    steps = []
    for step in (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", []):
        steps.append({key: value for key, value in step.items() if key != "trim_offsets"})
    for name, known_steps in PRE_TOKENIZERS.items():
        if steps == known_steps:
            return name
    return None


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Any) -> None:
    tokenizer = _json(folder / "tokenizer.json")
    settings = _json(folder / "tokenizer_config.json")
    pre = _pre_tokenizer(tokenizer)
    if pre is None or tokenizer["model"]["type"] != "BPE" or tokenizer.get("normalizer"):
        raise Unsupported("its tokenizer")
    template = settings.get("chat_template")
    if (folder / "chat_template.jinja").is_file():
        template = (folder / "chat_template.jinja").read_text(encoding="utf-8")
    if not isinstance(template, str):
        raise Unsupported("a model without a chat template")

    entries = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        entries[added["id"]] = (added["content"], kind)
    if not max(entries) < config["vocab_size"] <= 2 * len(entries):
        raise ValueError("its tokenizer does not match vocab_size")
    tokens = [entries.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(config["vocab_size"])]
    ids = {text: index for index, (text, _) in entries.items()}
    end = settings["eos_token"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_eos_token_id(ids[end if isinstance(end, str) else end["content"]])
    if config.get("bos_token_id") is not None:
        writer.add_bos_token_id(config["bos_token_id"])
    # A chat template writes the opening token itself where the model wants one.
    writer.add_add_bos_token(False)
    # These tags only mark the text that training learns from.
    writer.add_chat_template(re.sub(r"\{%-?\s*(?:end)?generation\s*-?%\}", "", template))


def _tensors(folder: Path) -> dict[str, Tensor]:
    """Where each tensor is, read from the files' headers alone."""
    tensors = {}
    for file in sorted(folder.glob("model*.safetensors")):
        size = file.stat().st_size
        with file.open("rb") as stream:
            length = int.from_bytes(stream.read(8), "little")
            if not 0 < length <= min(size - 8, MAX_HEADER_BYTES):
                raise ValueError(f"{file.name} is not a safetensors file")
            header = json.loads(stream.read(length))
        for key, entry in header.items():
            if key == "__metadata__" or key.endswith("rotary_emb.inv_freq"):
                continue
            if entry["dtype"] not in DTYPES:
                raise Unsupported(f"the number type {entry['dtype']}")
            start, end = (8 + length + offset for offset in entry["data_offsets"])
            dtype = DTYPES[entry["dtype"]]
            if end > size or end - start != math.prod(entry["shape"]) * np.dtype(dtype).itemsize:
                raise ValueError(f"{file.name} is cut short")
            tensors[key] = Tensor(file, start, dtype, tuple(entry["shape"]))
    return tensors


def _check_shapes(tensors: dict[str, Tensor], config: Any) -> None:
    width, inner, words = config["hidden_size"], config["intermediate_size"], config["vocab_size"]
    queries = config["num_attention_heads"] * _head_size(config)
    keys = _kv_heads(config) * _head_size(config)
    layer = {
        "input_layernorm": (width,),
        "post_attention_layernorm": (width,),
        "self_attn.q_proj": (queries, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, queries),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    wanted = {"model.embed_tokens.weight": (words, width), "model.norm.weight": (width,)}
    if "lm_head.weight" in tensors or not config.get("tie_word_embeddings"):
        wanted["lm_head.weight"] = (words, width)
    for n in range(min(config["num_hidden_layers"], len(tensors))):
        wanted |= {f"model.layers.{n}.{part}.weight": shape for part, shape in layer.items()}
    for key, shape in wanted.items():
        if tensors[key].shape != shape:
            raise ValueError(f"{key} does not have the size that config.json gives")
    if extra := tensors.keys() - wanted.keys():
        raise Unsupported(f"the tensor {min(extra)}")


def _kind(key: str, tensor: Tensor, large: bool) -> Kind:
    if len(tensor.shape) == 1:
        return Kind.F32
    if tensor.shape[1] % gguf.GGML_QUANT_SIZES[Kind.Q8_0][0]:
        return Kind.F16
    # The embedding and the output lose the most at four bits.
    return Kind.Q4_0 if large and ".layers." in key else Kind.Q8_0


def _rows(tensor: Tensor, head_size: int | None) -> Iterator[NDArray[np.float32]]:
    """The tensor a few rows at a time, or for a rotary one a head at a time."""
    width = tensor.shape[-1]
    height = math.prod(tensor.shape) // width
    step = head_size or max(1, CHUNK_VALUES // width)
    with tensor.file.open("rb") as stream:
        stream.seek(tensor.offset)
        for top in range(0, height, step):
            raw = np.fromfile(stream, tensor.dtype, min(step, height - top) * width)
            # numpy has no bfloat16, which is the upper half of a float32.
            values = (raw.astype(np.uint32) << 16).view(np.float32) if raw.dtype.kind == "u" else raw
            if not np.isfinite(values).all():
                raise ValueError(f"{tensor.file.name} holds values that are not numbers")
            if head_size:
                # transformers rotates the two halves of a head together; llama.cpp rotates neighbours.
                values = values.reshape(2, -1, width).swapaxes(0, 1)
            yield values.reshape(-1, width).astype(np.float32, copy=False)
