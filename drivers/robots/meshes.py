"""Checking a mesh file before PyBullet reads it, since that misreads or crashes on a bad one."""

import re
from pathlib import Path

from trialtree.core.errors import InputError

MAX_MESH_BYTES = 2**26
STL_HEADER_BYTES, STL_TRIANGLE_BYTES = 84, 50
COLLADA_PARTS = ("asset", "library_geometries", "library_visual_scenes")
"""PyBullet takes these for granted."""
OBJ_VERTEX = re.compile(rb"^[ \t]*v[ \t]", re.MULTILINE)
OBJ_BAD_VERTEX = re.compile(
    rb"^\xef\xbb\xbfv[ \t]|^[ \t]*v(?=[ \t])(?!(?:[ \t]+[-+]?[\d.]+(?:[eE][-+]?\d+)?){3}(?:\s|$))",
    re.MULTILINE,
)
OBJ_FACE = re.compile(rb"^[ \t]*f([ \t][^#\n]*)", re.MULTILINE)
OBJ_INDEX = re.compile(rb"[ \t]-?(\d+)")


def require_mesh(path: Path, visual: bool = False) -> None:
    """Raise InputError, with the cause, unless a file is a sound binary STL, OBJ or COLLADA mesh.

    Args:
        path: The file.
        visual: Whether it is only to be drawn. An OBJ's lines are then not checked, which is slow.
    """
    if fault := _fault(path, visual):
        raise InputError(f"the mesh {path} cannot be read: {fault}")


def _fault(path: Path, visual: bool) -> str | None:
    try:
        if path.stat().st_size > MAX_MESH_BYTES:
            return "it is larger than the limit of 64 MiB"
        data = path.read_bytes()
    except OSError as error:
        return error.strerror
    if data.startswith(b"version https://git-lfs"):
        return "it is only a Git LFS pointer. Run `git lfs pull`"
    match path.suffix.lower():
        case ".stl":
            return _stl_fault(data)
        case ".obj":
            return None if visual else _obj_fault(data)
        case ".dae":
            lacking = [f"<{part}>" for part in COLLADA_PARTS if f"<{part}".encode() not in data]
            return f"it lacks {' and '.join(lacking)}" if lacking else None
    return "it must be binary STL, OBJ or COLLADA"


def _stl_fault(data: bytes) -> str | None:
    triangles = int.from_bytes(data[STL_HEADER_BYTES - 4 : STL_HEADER_BYTES], "little")
    if len(data) == (expected := STL_HEADER_BYTES + STL_TRIANGLE_BYTES * triangles):
        return None
    if b"endsolid" in data.lower():  # A binary one may begin with "solid" too.
        return "it is an ASCII STL. Save it as a binary STL"
    return f"it has {len(data):,} bytes, and its header promises {expected:,}"


def _obj_fault(data: bytes) -> str | None:
    if bad := OBJ_BAD_VERTEX.search(data):
        if not bad[0].isascii():
            return "it begins with a byte-order mark. Save it without one"
        line = data.count(b"\n", 0, bad.start()) + 1
        return f"line {line}: a vertex needs three numbers, with decimal points"
    count = len(OBJ_VERTEX.findall(data))
    indices = OBJ_INDEX.findall(b"".join(OBJ_FACE.findall(data)))
    if not indices:
        return "it has no faces, or is not UTF-8 text with LF or CRLF"
    if (highest := max(map(int, indices))) > count:
        return f"a face uses vertex {highest}, and it has {count}"
    return None
