"""Seeded ways to damage a stored file: in its bytes, in one value of its document, or in one array."""

import copy
import io
import json
import tomllib
import zipfile

import numpy as np
import tomli_w

NUMBERS = (-1, 0, 1, 2, 7, 0.5, -0.5, 255, 65_537, 2**31, -(2**31), 2**63, 10**30, 1e-300, 1e300, -1e300)
WRONG = (*NUMBERS, float("nan"), float("inf"), None, True, "", "x", "NaN", [], [[1], 2], [-1], {}, {"a": 1})


def in_bytes(content, random):
    place = random.randrange(len(content))
    noise = random.randbytes(random.randint(1, 4))
    return random.choice(
        [
            content[:place],
            content[:place] + noise + content[place + len(noise) :],
            content[:place] + bytes([content[place] ^ 1 << random.randrange(8)]) + content[place + 1 :],
            content[:place] + content[place + random.randint(1, 40) :],
            content[:place] + bytes(len(content) - place),
        ]
    )


def in_document(document, random):
    """Walks down from the top, so that a short field is hit as often as a long list."""
    holder = document = copy.deepcopy(document)
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        value = holder[key]
        if not (isinstance(value, dict | list) and value) or random.random() < 0.15:
            break
        holder = value
    if (chance := random.random()) < 0.1:
        del holder[key]
    elif chance < 0.4 and isinstance(value, list):
        holder[key] = random.choice([value * 2, value[:-1], value[::-1], [value]])
    elif chance < 0.6 and type(value) in (int, float):
        holder[key] = random.choice([value + 1, value - 1, -value, value * 2, random.choice(NUMBERS)])
    else:
        holder[key] = random.choice(WRONG)
    return document


def in_array(array, random):
    if not array.size or random.random() < 0.25:
        flat = array.ravel()
        return random.choice(
            [flat[:-1], flat[:0], array[None], array.astype(str), array.astype(np.complex64)]
        )
    array, number = array.copy(), random.choice([*NUMBERS, np.nan, np.inf])
    # The first entries are likelier to be in use.
    place = random.choice([slice(None), random.randrange(array.size), random.randrange(min(array.size, 8))])
    with np.errstate(all="ignore"):
        array.reshape(-1)[place] = np.float64(number).astype(array.dtype)
    return array


def in_json(content, random):
    if random.random() < 0.15:
        return in_bytes(content, random)
    return json.dumps(in_document(json.loads(content), random)).encode()


def in_toml(content, random):
    try:
        if random.random() < 0.8:
            return tomli_w.dumps(in_document(tomllib.loads(content.decode()), random)).encode()
    except TypeError:  # TOML has no null.
        pass
    return in_bytes(content, random)


def in_checkpoint(content, random):
    """All but the first way give a file whose checksums hold."""
    if (chance := random.random()) < 0.1:
        return in_bytes(content, random)
    with np.load(io.BytesIO(content)) as stored:
        arrays = dict(stored)
    name = random.choice(list(arrays))
    if chance < 0.15:
        return with_member(content, f"{name}.npy", lambda old: in_bytes(old[:128], random) + old[128:])
    if chance < 0.45:
        arrays["state"] = np.frombuffer(in_json(arrays["state"].tobytes(), random), np.uint8)
    elif chance < 0.5:
        del arrays[name]
    else:
        arrays[name] = in_array(arrays[name], random)
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def with_member(content, name, change, compression=zipfile.ZIP_STORED):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", compression) as new,
    ):
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return file.getvalue()
