"""Ids and fingerprints that are the same on every machine."""

from hashlib import blake2b


def stable_id(prefix: str, *parts: str) -> str:
    return prefix + blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()[:15]


def fingerprint(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)
