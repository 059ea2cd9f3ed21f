"""Moves someone else's routes onto the demo's gateways: adopt_routes.py GATEWAY... <in >out.

Prefixes, metrics and kinds of route stay. Routes that shared a next hop still share one, and a
multipath route uses every gateway. Each line keeps its number, and one that is not understood
stays as it is, so that hopd's message about it fits the original file.
"""

import re
import sys
from collections import defaultdict
from itertools import cycle

IPV4_PREFIX = re.compile(r"default|\d+\.\d+\.\d+\.\d+(/\d+)?")
REJECTING = {"blackhole", "unreachable", "prohibit"}


def word_after(keyword: str, words: list[str]) -> str:
    return words[words.index(keyword) + 1] if keyword in words[:-1] else ""


class Adopter:
    def __init__(self, gateways: list[str]) -> None:
        turns = cycle(gateways)
        self.stand_ins: dict[str, str] = defaultdict(lambda: next(turns))
        self.multipath = " ".join(f"nexthop via {gateway}" for gateway in gateways)

    def adopt(self, line: str) -> str:
        words = line.partition("#")[0].lower().replace(",", " ").replace(";", " ").split()
        if not words or words[0] == "nexthop" or word_after("proto", words) == "kernel":
            return ""
        kind = words.pop(0) if words[0] in REJECTING and len(words) > 1 else ""
        prefix, metric = words[0], word_after("metric", words)
        if ":" in prefix or (prefix == "default" and "pref" in words):  # IPv6
            return ""
        if not IPV4_PREFIX.fullmatch(prefix):
            return line

        route = f"{prefix} metric {metric}" if metric else prefix
        if kind:
            return f"{kind} {route}"
        next_hop = words[1] if len(words) == 2 else word_after("via", words)
        next_hop = next_hop or word_after("dev", words)
        if not next_hop or "nexthop" in words:
            return f"{route} {self.multipath}"
        return f"{route} via {self.stand_ins[next_hop]}"


def main() -> None:
    adopter = Adopter(sys.argv[1:])
    with (
        open(0, encoding="utf-8-sig", errors="replace") as lines,
        open(1, "w", encoding="utf-8") as output,
    ):
        output.writelines(adopter.adopt(line.rstrip()) + "\n" for line in lines)


if __name__ == "__main__":
    main()
