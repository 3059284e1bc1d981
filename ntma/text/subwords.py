"""The character n-grams of words, through which misspelt and inflected forms share what is learned."""

from collections.abc import Sequence

import numpy as np

_SIZES = (3, 4, 5)
_LONGEST = 20  # characters of a word
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_IDEOGRAPHS = (0x3400, 0xA000)  # each is a unit of meaning


def character_grams(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A hash of every n-gram, word by word, and each word's offset among them."""
    text = "".join(f"\1{word[:_LONGEST]}\2" for word in words)
    codes = np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32).astype(np.uint64)
    owners = np.cumsum(codes == 1) - 1
    padded_codes = np.pad(codes, (0, max(_SIZES)))
    padded_owners = np.pad(owners, (0, max(_SIZES)), constant_values=-1)
    running = codes
    hashes = [codes]
    present = [(codes >= _IDEOGRAPHS[0]) & (codes < _IDEOGRAPHS[1])]
    for step in range(1, max(_SIZES)):
        running = running * _MIXER + padded_codes[step : step + len(codes)]
        if step + 1 in _SIZES:
            hashes.append(running)
            present.append(padded_owners[step : step + len(codes)] == owners)
    mask = np.stack(present, axis=1)
    sizes = np.bincount(owners, mask.sum(1), minlength=len(words)).astype(np.int64)
    return np.stack(hashes, axis=1)[mask].view(np.int64), np.concatenate([[0], np.cumsum(sizes)])
