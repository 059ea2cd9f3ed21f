"""Loaded by schemathesis. Keeps generated configs away from the machine's devices and files."""

import zlib

import schemathesis

DEVICES = ["net_null0,no-rx=1", "net_null1,no-rx=1", "net_ring0", "net_ring1"]
ROUTE_FILES = ["routes.txt", "absent.txt"]  # beside the config file
START_ONLY_KEYS = {"eal", "api", "state_dir"}


def one_of(choices, generated):
    return choices[zlib.crc32(ascii(generated).encode()) % len(choices)]


def confine_member(key, value):
    if key == "device" and value:
        return one_of(DEVICES, value)
    if key == "route_files" and value:
        return [one_of(ROUTE_FILES, value)]
    return confine(value)


def confine(value):
    if isinstance(value, dict):
        return {k: confine_member(k, v) for k, v in value.items() if k not in START_ONLY_KEYS}
    if isinstance(value, list):
        return [confine(item) for item in value]
    # A body that is sent as it is could spell out a config.
    if any(key in ascii(value) for key in ("device", "route_files")):
        return ""
    return value


@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = confine(case.body)
    if "seconds" in (case.query or {}):
        case.query["seconds"] = 1  # a rebalance answers only after it has measured
