import json
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import numpy as np
from PIL import Image

from cohortlens.cohorts.importer import import_cohort

USERS = 20


def card_request(dashboard, callback, search):
    """What a browser sends to fill the card of mean curves."""

    def part(name, prop, value=None):
        return {"id": {"card": "curves", "part": name, "first": True}, "property": prop, "value": value}

    body = {
        "output": callback,
        "outputs": [part("content", "children"), part("poll", "max_intervals"), part("shown", "data")],
        "inputs": [{"id": "asked", "property": "data", "value": search}, part("poll", "n_intervals", 0)],
        "state": [part("shown", "data"), {"id": "here", "property": "data", "value": search}],
        "changedPropIds": ["asked.data"],
    }
    headers = {"Content-Type": "application/json"}
    return Request(f"{dashboard}/_dash-update-component", json.dumps(body).encode(), headers)


def test_twenty_users_during_an_import_each_see_their_own_selection(dashboard, make_cohort, tmp_path):
    make_cohort("shared", age=np.arange(400), arm=["x", "y"] * 200)
    (tmp_path / "films").mkdir()
    for index, pixels in enumerate(
        np.random.default_rng(0).integers(256, size=(100, 256, 256), dtype=np.uint8)
    ):
        Image.fromarray(pixels).save(tmp_path / f"films/{index}.png")
    callbacks = json.load(urlopen(f"{dashboard}/_dash-dependencies"))
    (callback,) = (
        entry["output"] for entry in callbacks if '"first":true,"part":"content"' in entry["output"]
    )

    def browse(user):
        for patients in (100 + user, 200 + user, 300 + user):
            search = f"?cohort=shared&by=arm&where=age%3D1..{patients}"
            answer = urlopen(card_request(dashboard, callback, search)).read().decode()
            assert f"{patients} patients, {patients} images" in answer

    with ThreadPoolExecutor(USERS + 1) as pool:
        importing = pool.submit(import_cohort, tmp_path / "films", name="arriving", kind="xray")
        list(pool.map(browse, range(USERS)))
    assert len(importing.result().rows) == 100
