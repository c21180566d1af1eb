"""Finds the model files, checks them against their manifest, and loads them."""

import hashlib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from passerby.agent.errors import ModelError
from passerby.agent.inference.runtime import Network, Runtime, load_network

ModelName = Literal["detector", "verifier", "referee", "roles", "cues", "finder", "inspector"]
Precision = Literal["float", "int8"]
INT8_ONLY: tuple[ModelName, ...] = ("referee",)
"""In float it would be as large as all other models together."""
MANIFEST = "manifest.json"
SFACE_FILE, OWN_EMBEDDER = "face_recognition_sface_2021dec.onnx", "embedder.onnx"
_COVERING_MODELS: tuple[ModelName, ...] = ("detector", "verifier", "referee", "roles", "cues")


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    sha256: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}; 'passerby export' writes it") from error
        except ValidationError as error:
            raise ModelError(f"{path}: not a model manifest of format 1") from error

    def supplies(self, name: ModelName) -> bool:
        return any(file.startswith(f"{name}.") for file in self.sha256)


@dataclass(frozen=True)
class ModelStore:
    """The shipped models, except those that the manifest in `own_folder` lists."""

    own_folder: Path | None = None
    runtime: Runtime = "onnxruntime"
    precision: Precision = "float"

    def load(self, name: ModelName) -> Network:
        return load_network(self._checked_file(name), self.runtime)

    def versions(self) -> dict[str, str]:
        """For each model that decides a cover, its precision and the start of its hash."""
        return {
            name: f"{self._precision_of(name)}-{sha256_of(self._checked_file(name))[:12]}"
            for name in _COVERING_MODELS
        }

    def _precision_of(self, name: ModelName) -> Precision:
        return "int8" if name in INT8_ONLY else self.precision

    def _checked_file(self, name: ModelName) -> Path:
        folder, manifest = self._supplier(name)
        stem = f"{name}.{self._precision_of(name)}"
        in_own_format = self.runtime == "openvino" and f"{stem}.xml" in manifest.sha256
        files = [f"{stem}.xml", f"{stem}.bin"] if in_own_format else [f"{stem}.onnx"]
        for file in files:
            if not (folder / file).is_file():
                raise ModelError(f"{folder / file}: no such model file")
            if sha256_of(folder / file) != manifest.sha256.get(file):
                raise ModelError(f"{folder / file}: does not match its hash in {MANIFEST}")
        return folder / files[0]

    def _supplier(self, name: ModelName) -> tuple[Path, Manifest]:
        # A folder may also hold nothing but a face embedder, which needs no manifest.
        if self.own_folder is not None and not _holds_only_embedders(self.own_folder):
            manifest = Manifest.read(self.own_folder)
            if not any(map(manifest.supplies, get_args(ModelName))):
                raise ModelError(f"{self.own_folder / MANIFEST}: lists no model")
            if manifest.supplies(name):
                return self.own_folder, manifest
        shipped = Path(str(resources.files("passerby.models")))
        return shipped, Manifest.read(shipped)


def _holds_only_embedders(folder: Path) -> bool:
    names = {path.name for path in folder.glob("*.onnx")}
    return bool(names) and names <= {SFACE_FILE, OWN_EMBEDDER} and not (folder / MANIFEST).exists()


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
