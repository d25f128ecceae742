"""Find the picture that a label file speaks of."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

from skysift.errors import InputError


class Pictures:
    def __init__(self, paths: list[Path]) -> None:
        self._by_stem = defaultdict(list)
        for path in paths:
            self._by_stem[path.stem.lower()].append(path)

    def beside(self, source: Path) -> Path | None:
        """The picture with the label file's own name."""
        return self._nearest(self._by_stem.get(source.stem.lower(), []), source, PureWindowsPath())

    def named(self, name: str, source: Path) -> Path | None:
        """The picture that `source` calls `name`, which may be its path on another machine."""
        stated = PureWindowsPath(name.strip().lower())
        namesakes = self._by_stem.get(stated.stem, [])
        return self._nearest([p for p in namesakes if p.name.lower() == stated.name] or namesakes, source, stated)

    @staticmethod
    def _nearest(paths: list[Path], source: Path, stated: PureWindowsPath) -> Path | None:
        """Cameras reuse names, so the folders decide: labels/val/1.txt is of images/val/1.jpg."""

        def nearness(path: Path) -> tuple[int, int, int]:
            folders = [part.lower() for part in path.parent.parts]
            named = sum(a == b for a, b in zip(folders[::-1], stated.parent.parts[::-1], strict=False))
            near = {part.lower() for part in source.parent.parts}
            # COCO's annotations/instances_val.json is of val/.
            shared = sum(folder in near or source.stem.lower().endswith("_" + folder) for folder in folders)
            return named, shared, -len(folders)

        ranked = sorted(paths, key=nearness, reverse=True)
        if len(ranked) > 1 and nearness(ranked[0]) == nearness(ranked[1]):
            raise InputError(f"{source}: cannot tell whether this labels {ranked[0]} or {ranked[1]}")
        return ranked[0] if ranked else None
