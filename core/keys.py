"""How a tree's attributes name blackboard keys."""

import re

KEY = re.compile(r"\{((?:\d+/)?[^\W\d]\w*)\}")
"""Matches a blackboard key, {name}. A subtree's private key has its number in front: {3/name}."""
SEPARATOR = re.compile(r"[;,]")


def key_of(value: str) -> str | None:
    """Return the key that an attribute names, or None if it is a literal or a mix."""
    return match[1] if (match := KEY.fullmatch(value)) else None


def parts_of(value: str) -> list[str]:
    """Return the parts of an attribute such as "{x};{y};0.02"."""
    return [part.strip() for part in SEPARATOR.split(value)]


def keys_in(value: str) -> list[str]:
    """Return the keys that an attribute names, alone or in a mix."""
    return [key for part in parts_of(value) if (key := key_of(part))]


def bare(key: str) -> str:
    """Return a key's name as the user wrote it, without the number of its subtree."""
    return key.rpartition("/")[2]
