"""`install --semantic`: the only place where a model is ever downloaded."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from magic_hermes_governor.search import TOKENIZER, WEIGHTS, Meaning, open_folder

from ..profile.config_file import read_config
from ..profile.errors import SetupError
from ..profile.search import HubModel, hub_model, model_loader
from ..profile.settings import Settings
from .progress import Progress

_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


def install_semantic(home: Path, progress: Progress, *, dry_run: bool) -> None:
    """Fetch the model that this home names, unless it is there already, and try it."""
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        raise SetupError(
            f"Search by meaning needs {', '.join(missing)}.",
            "`tools/install --semantic`, in a clone of magic-hermes, adds them to Hermes.",
        )
    config = read_config(home)
    setting = Settings.from_config(config).embedding_model
    model = hub_model(setting)
    if model and _problem(model.folder, model):
        progress.step(f"{'Would fetch' if dry_run else 'Fetching'} {model.repository}")
        if not dry_run:
            _fetch(model)
    if dry_run:
        return
    if (loader := model_loader(setting, config)) is None:
        raise SetupError(f"magic_hermes.embedding_model is {setting}.", "Remove that setting.")
    meaning = Meaning(loader, waits=True)
    if meaning.load() is None:
        raise SetupError(f"The embedding model does not work: {meaning.problem}.")
    progress.step(
        f"Search by meaning: {model.folder if model else setting}. Hermes embeds your history in"
        " the background; `magic-hermes index` does it now."
    )


def _fetch(model: HubModel) -> None:
    """Fetch a model, so that its folder appears whole or not at all."""
    models = model.folder.parents[1]
    for folder in (models.parent, models, model.folder.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=models) as scratch:
        draft = Path(scratch, "model")
        _download(model, draft)
        if problem := _problem(draft, model):
            raise SetupError(f"What was fetched of {model.repository} is unusable: {problem}.")
        shutil.rmtree(draft / ".cache", ignore_errors=True)
        draft.chmod(0o700)
        with suppress(FileNotFoundError):
            shutil.rmtree(model.folder)
        draft.rename(model.folder)


def _download(model: HubModel, folder: Path) -> None:
    """Download a model's weights and tokenizer, with a progress bar in a terminal."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, model_info

    try:
        offered = model.checksums or [
            f.rfilename for f in model_info(model.repository).siblings or ()
        ]
        weights = next((name for name in WEIGHTS if name in offered), None)
        names = [weights, TOKENIZER] if weights and TOKENIZER in offered else []
        for name in names:
            hf_hub_download(model.repository, name, revision=model.revision, local_dir=folder)
    except Exception as error:  # those of its HTTP client come through as they are
        raise SetupError(
            f"{model.repository} could not be fetched from Hugging Face ({type(error).__name__}).",
            "Check the name and the network, or set magic_hermes.embedding_model to a folder.",
        ) from error
    if not names:
        raise SetupError(
            f"{model.repository} offers no ONNX weights with a {TOKENIZER}.",
            "Name its ONNX conversion, or another model, in magic_hermes.embedding_model.",
        )


def _problem(folder: Path, model: HubModel) -> str:
    meaning = Meaning(lambda: open_folder(folder, "try again", model.checksums), waits=True)
    meaning.load()
    return meaning.problem
