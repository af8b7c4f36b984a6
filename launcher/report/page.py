"""Filling in a page. Whatever goes into it is escaped."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from trialtree.core.files import write_output


def write_page(template: str, path: Path, **values: object) -> Path:
    """Render a Jinja template with these values into a file, and return its absolute path."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["data_url"] = _data_url
    return write_output(path, environment.get_template(template).render(**values))


def _data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"
