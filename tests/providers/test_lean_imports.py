import os

import pytest

from driftd.providers.lean_imports import lean_imports


@pytest.mark.parametrize("before", [None, "", "/etc/private-authority.pem"])
def test_the_users_authorities_are_put_back_even_if_an_import_fails(monkeypatch, before):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    if before is not None:
        monkeypatch.setenv("SSL_CERT_FILE", before)

    with pytest.raises(ImportError), lean_imports():
        raise ImportError

    assert os.environ.get("SSL_CERT_FILE") == before
