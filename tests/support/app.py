"""The web app, called within this process."""

import numpy as np
from fastapi.testclient import TestClient

from salientshape.store.layout import Store
from salientshape.views.loaded import LoadedKeyword
from salientshape.views.relevance import COLUMNS, LiveRelevance
from salientshape.views.web.app import create_app
from salientshape.views.web.cache import ResultsCache


def client_of(url, host="127.0.0.1", token=None):
    """It sends the headers that the page does."""
    app = create_app(ResultsCache(Store.open(str(url))), host, token)
    return TestClient(app, base_url="http://127.0.0.1:8000", headers={"X-Token": "none"})


def listed(client, **parameters):
    return client.get("/api/photos", params=parameters).json()["photos"]


def live_relevance(results, keyword, verdicts):
    """What the app would show for each photo, given verdicts of 1 or -1 by name."""
    loaded = LoadedKeyword(results.stored(keyword), COLUMNS)
    images = loaded.images.to_pylist()
    signs = np.array([verdicts.get(image, 0) for image in images], np.int8)
    return dict(zip(images, LiveRelevance(loaded).under(signs).tolist(), strict=True))
