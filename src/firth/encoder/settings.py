"""How a model wants its text and its pooling, as sentence-transformers' files state it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from firth.encoder.faults import EXAMPLE, Lacking, Unreachable, fault, reading, unsupported
from firth.encoder.files import Files, Repository, read_repository
from firth.encoder.pooling import POOLINGS
from firth.errors import check_choice, check_int, warn
from firth.runtime.printable import printable

MOST_TOKENS = 2048
"""How much of one text is encoded. It bounds the work, to about 0.3 s for MiniLM."""

_USUAL_LENGTH = 512  # BERT's, for a model that states none
_OLD_POOLING_KEYS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# The last two change nothing in a vector that is scaled to unit length anyway.
_MODULES = {"Transformer", "Pooling", "Normalize", "Dropout"}


@dataclass(frozen=True)
class Settings:
    pooling: str
    length: int
    """The most tokens that the model reads at once, with the special ones and the prefix."""
    prefix: str
    pool_prefix: bool
    lower_case: bool

    def __post_init__(self) -> None:
        check_choice("The encoder's pooling", self.pooling, POOLINGS)
        check_int("The encoder's length", self.length, 1, MOST_TOKENS)
        if not isinstance(self.prefix, str):
            raise TypeError("the prefix is not text")


# Those of its base model, so that the model that firth recommends needs no second one.
_OF_EXAMPLE = Settings(pooling="mean", length=256, prefix="", pool_prefix=True, lower_case=False)


def check_architecture(files: Files) -> None:
    """Refuse what `config.json` shows to be no sentence encoder, before any large download."""
    with reading(files.name, "config.json"):
        config = _json(files, "config.json")
        classes = " ".join(config.get("architectures") or [])
        if {"image_size", "vision_config", "num_channels", "pretrained_cfg"} & config.keys():
            raise unsupported(files.name, "is an image model")
        if re.search("Classification|QuestionAnswering", classes):
            raise unsupported(files.name, "is a cross-encoder or a classifier")
        # Some sentence encoders began as decoders, and keep that name.
        if re.search("CausalLM|LMHead|Generation", classes) and "modules.json" not in files:
            raise unsupported(files.name, "is a decoder, which writes text")


def read_settings(files: Files) -> Settings:
    """A repository that only converts a model to ONNX leaves the settings with the original."""
    if "modules.json" in files:
        return _stated(files, files)
    if files.name.partition("@")[0] == EXAMPLE:
        return _OF_EXAMPLE

    def of_base(base: Repository) -> Settings | None:
        if "modules.json" not in base and not base.is_whole:
            raise Lacking
        return _stated(files, base) if "modules.json" in base else None

    why = "has no modules.json"
    if isinstance(files, Repository) and (name := _base_model(files)):
        try:
            if settings := read_repository(name, of_base):
                return settings
        except Unreachable as error:
            what = f"takes its pooling and length from another model. {error}"
            raise fault(files.name, what) from error
        except Lacking:
            why += f", and its base model {name} is not open to you"
    warn(
        printable(
            f"The encoder {files.name} {why}, so mean pooling is assumed. "
            "To choose, give a folder that also holds sentence-transformers' files."
        )
    )
    return _stated(files, files)


def _stated(files: Files, source: Files) -> Settings:
    with reading(files.name, "file of settings"):
        pooling = _pooling_config(source)
        transformer = _json(source, "sentence_bert_config.json")
        return Settings(
            pooling=_pooling_mode(files.name, pooling),
            length=min(_longest(files, transformer.get("max_seq_length")), MOST_TOKENS),
            prefix=_prompt(source) or _prefix_in_card(source),
            pool_prefix=bool(pooling.get("include_prompt", True)),
            lower_case=bool(transformer.get("do_lower_case")),
        )


def _base_model(files: Files) -> str | None:
    front_matter = _card(files).partition("\n---")[0]
    found = re.search(r"^base_model:[\s\-'\"]*([\w.-]+/[\w.-]+)", front_matter, re.MULTILINE)
    return found[1] if found else None


def _pooling_config(files: Files) -> Any:
    config = {}
    for module in _json(files, "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind not in _MODULES:
            raise unsupported(files.name, f"has a {kind} module, which firth does not run")
        if kind == "Pooling":
            config = json.loads(files.read(f"{module['path']}/config.json"))
    return config


def _pooling_mode(name: str, config: dict[str, Any]) -> str:
    old = [mode for key, mode in _OLD_POOLING_KEYS.items() if config.get(key)]
    stated = config.get("pooling_mode") or old or "mean"
    mode = stated if isinstance(stated, str) else " and ".join(stated)
    # They differ by a factor, which unit length removes.
    mode = "mean" if mode == "mean_sqrt_len_tokens" else mode
    if mode not in POOLINGS:
        raise unsupported(name, f"pools by {mode}, which firth does not")
    return mode


def _longest(files: Files, stated: int | None) -> int:
    positions = _json(files, "config.json").get("max_position_embeddings") or 0
    limits = [
        stated or _json(files, "tokenizer_config.json").get("model_max_length"),
        # RoBERTa and its kin have a few more than they can use, such as 514 for 512 tokens.
        positions // 8 * 8 or positions,
    ]
    # transformers writes 1e30 for "not known".
    return int(min((n for n in limits if n and 0 < n < 1e9), default=_USUAL_LENGTH))


def _prompt(files: Files) -> str:
    config = _json(files, "config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    default = (config.get("default_prompt_name") or "").lower()
    # A model with a prompt for documents too has never seen a text without one.
    query = prompts.get("query") if prompts.get("document") or prompts.get("passage") else None
    return prompts.get("classification") or prompts.get(default) or query or ""


def _prefix_in_card(files: Files) -> str:
    """E5 and its kin state their two prefixes only in prose, and ask for the first here."""
    card = _card(files)
    quoted = all(re.search(f"[\"'`]{prefix}: ", card) for prefix in ("query", "passage"))
    return "query: " if quoted else ""


def _card(files: Files) -> str:
    return files.read("README.md").decode(errors="replace") if "README.md" in files else ""


def _json(files: Files, file: str) -> Any:
    return json.loads(files.read(file)) if file in files else {}
