from ..support import run_json


def found(query, *options):
    return [(hit["session"], hit["ordinal"]) for hit in run_json("search", query, *options)]
