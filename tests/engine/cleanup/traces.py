import zlib
from contextlib import suppress


def traces(secret, *folders):
    """Every file below these folders that has the secret in its name or its bytes, compressed or not."""
    found = []
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        data = path.read_bytes()
        with suppress(zlib.error):
            data = zlib.decompress(data)
        if secret.encode() in data.lower() or secret in path.name:
            found.append(path)
    return found
