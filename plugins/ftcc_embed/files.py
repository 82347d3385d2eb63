"""Finds an encoder's two files, its ONNX graph and its tokenizer, in a folder or on the Hugging Face Hub.

Both are data. A file is recorded under the name `model/file`, with the Hub's commit, or no revision in a folder.
"""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path

from ftcc_core import FtccError, Options, OutsideFile

# Not the 8-bit files: their vectors differ from one kind of processor to another, so a model could not move.
GRAPHS = ["onnx/model.onnx", "model.onnx"]
TOKENIZER = "tokenizer.json"


def find_files(options: Options, recorded: Sequence[OutsideFile]) -> list[OutsideFile]:
    """The graph and the tokenizer as they are here. On loading, they are sought where training found them."""
    model = options["model"]
    if recorded:
        revision, graphs = recorded[0].revision, [_within(model, recorded[0])]
    else:
        revision = "" if _is_folder(model) else options["revision"]
        graphs = [options["file"]] if options["file"] else GRAPHS
    graph = _first_of(model, revision, graphs)
    return [graph, _first_of(model, graph.revision, [TOKENIZER])]


def path_of(model: str, file: OutsideFile) -> Path:
    name = _within(model, file)
    if (path := _locate(model, file.revision, name)) is None:
        raise _lacking(model, [name])
    return path


def _within(model: str, file: OutsideFile) -> str:
    return file.name.removeprefix(f"{model}/")


def _is_folder(model: str) -> bool:
    """A name that can only be a path counts too, so that a mistyped folder is not sought on the Hub."""
    path = Path(model)
    return path.is_dir() or path.is_absolute() or model.startswith((".", "~")) or len(path.parts) > 2


def _lacking(model: str, names: list[str]) -> FtccError:
    return FtccError(
        f"The encoder {model} has no {' or '.join(names)}. It needs an ONNX file and a {TOKENIZER}; "
        "docs/few-labels.md shows how to export them."
    )


def _first_of(model: str, revision: str, names: list[str]) -> OutsideFile:
    for name in names:
        if path := _locate(model, revision, name):
            # The Hub's cache keeps a file at snapshots/COMMIT/NAME.
            commit = revision and path.parents[name.count("/")].name
            with path.open("rb") as file:
                return OutsideFile(f"{model}/{name}", commit, hashlib.file_digest(file, "sha256").hexdigest())
    raise _lacking(model, names)


def _locate(model: str, revision: str, name: str) -> Path | None:
    if revision:
        return _from_hub(model, revision, name)
    folder = Path(model).expanduser()
    if not folder.is_dir():
        raise FtccError(f"There is no folder {folder.absolute()} with the encoder. Put it there, or check the path.")
    return folder / name if (folder / name).is_file() else None


def _from_hub(model: str, revision: str, name: str) -> Path | None:
    """The cache answers first, also that a file does not exist, so a model that was used once needs no network."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        if (cached := hub.try_to_load_from_cache(model, name, revision=revision)) is not None:
            return Path(cached) if isinstance(cached, str) else None
        if not hub.constants.HF_HUB_OFFLINE:
            print(
                f"Downloading {name} of the encoder {model} from {hub.constants.ENDPOINT} into "
                f"{hub.constants.HF_HUB_CACHE}, once. No text is sent.",
                file=sys.stderr,
            )
        return Path(hub.hf_hub_download(model, name, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise FtccError(
            f"The encoder {model} is no folder here, and the Hugging Face Hub has no such model at the revision "
            f"{revision}, or none that is open to you. Check the name."
        ) from error
    except Exception as error:  # The client passes on the errors of its transport, which have no common base.
        raise FtccError(
            f"The encoder {model} is not in {hub.constants.HF_HUB_CACHE}, and cannot be downloaded "
            f"({type(error.__cause__ or error).__name__}). Run once with a network and without HF_HUB_OFFLINE, copy "
            "that folder from a machine that did, or train with embed:model=FOLDER."
        ) from error
