"""Encrypting stored secrets with a key derived from the instance's secret key."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from workspaces.errors import PawlError


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        raise PawlError(
            "A stored key cannot be decrypted, because Pawl's secret key has changed. Enter the key again."
        ) from None


def _cipher() -> Fernet:
    key = salted_hmac("runtime.sealing", "stored secrets", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
