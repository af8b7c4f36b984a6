"""Filling in a page. Whatever goes into it is escaped."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from trialtree.core.errors import InputError


def write_page(template: str, path: Path, **values: object) -> Path:
    """Render a Jinja template with these values into a file, and return its absolute path."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["data_url"] = _data_url
    page = environment.get_template(template).render(**values)
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    return path.resolve()


def _data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"
