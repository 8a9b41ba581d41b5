"""Which files a folder of inputs stands for, and the names that their outputs get."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from synth.errors import InputError
from synth.examples import resolve_example
from synth.files import check_output_folder, claim_outputs


def numbered(path: Path, index: int, count: int) -> Path:
    """The name of one of `count` outputs: OUT-1, OUT-2 and so on, padded to one width. A lone one is OUT."""
    if count == 1 or not path.name:
        return path
    return path.with_stem(f"{path.stem}-{index + 1:0{len(str(count))}}")


def paths_among(given: Mapping[str, Any]) -> list[Path]:
    """The files and folders that some options name."""
    values = [one for value in given.values() for one in (value if isinstance(value, tuple) else [value])]
    return [resolve_example(value) for value in values if isinstance(value, Path)]


def list_inputs(source: Path, others: Iterable[Path]) -> list[Path]:
    """A file, or the images in a folder but for any that is, or lies in, one of `others`, such as a mask."""
    from synth.images import list_images

    files = list_images(source)
    if not source.is_dir():
        return files
    inner = {path for path in map(Path.resolve, others) if source.resolve() in path.parents}
    if inner and not (
        files := [one for one in files if inner.isdisjoint([one.resolve(), *one.resolve().parents])]
    ):
        raise InputError(f"the folder {source} holds no images but masks and outputs")
    return files


def lossless_names(sources: Sequence[Path], folder: Path, masks: Sequence[Path]) -> dict[Path, Path]:
    """Each image among some files and folders, and its namesake in `folder`, in a lossless format."""
    from synth.images.formats import BY_SUFFIX

    names = {}
    for source in sources:
        if source.resolve() == folder.resolve():
            raise InputError(f"{folder} is also an input; choose another folder for the outputs")
        for file in list_inputs(source, [folder, *masks]):
            names[file] = folder / (file.relative_to(source) if source.is_dir() else file.name)
    converted = {}
    for file, path in names.items():
        format = BY_SUFFIX.get(path.suffix.lower())
        if format is None or format.lossy or format.dtypes == ():
            converted[file] = path
            names[file] = path.with_suffix(".exr" if format and format.dtypes == ("float32",) else ".png")
    uses = Counter(str(path).casefold() for path in names.values())
    for file, path in converted.items():
        if uses[str(names[file]).casefold()] > 1:
            names[file] = path.with_name(path.name + names[file].suffix)
    makers: dict[Path, Path] = {}
    for file, path in names.items():
        if makers.setdefault(path, file) != file:
            raise InputError(f"{makers[path]} and {file} would both make {path}; rename one")
    return names


def namesakes(sources: Sequence[Path], others: Sequence[Path | None]) -> dict[Path, Path]:
    """Each image among some files and folders, and a name of its own for its outputs, without an extension.

    That is its stem, below any sub-folders. Images that would share one keep their folder or extension too.
    """
    names = {}
    for source in sources:
        for file in list_inputs(source, filter(None, others)):
            names[file] = (file.relative_to(source) if source.is_dir() else Path(file.name)).with_suffix("")
    for longer in (
        lambda file, name: Path(file.absolute().parents[len(name.parts) - 1].name, name),
        lambda file, name: name.with_name(file.name),
    ):
        uses = Counter(str(name).casefold() for name in names.values())
        for file, name in names.items():
            if uses[str(name).casefold()] > 1:
                names[file] = longer(file, name)
    return names


def outputs_in(
    folder: Path, names: Mapping[Path, Path], suffix: str, inputs: Iterable[Path | None]
) -> list[Path]:
    """Claim a file in `folder` for each of the `namesakes`, and make the folders that they need."""
    paths = [folder / f"{name}{suffix}" for name in names.values()]
    claim_outputs(paths, [*names, *inputs])
    for parent in {folder, *(path.parent for path in paths)}:
        check_output_folder(parent)
    return paths
