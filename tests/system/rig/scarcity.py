"""Makes a hopd's allocations fail, by way of scarcity.c. LeakSanitizer looks on."""

import ctypes
import mmap
import subprocess
from pathlib import Path

DEPTH = 9  # calls, of which the first three are in scarcity.c
JITTER = 30  # how far an allocation's number may move from one attempt to the next


class Orders(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in ("to_grant", "to_refuse", "depth", "n_asked", "first_refused")
    ]


class Scarcity:
    def __init__(self, router):
        """Before the router starts."""
        library, path = router.folder / "scarcity.so", router.folder / "orders"
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
        path.write_bytes(bytes(Orders()))
        with path.open("r+b") as file:
            self.orders = Orders.from_buffer(mmap.mmap(file.fileno(), 0))
        router.environment = {"LD_PRELOAD": f"{library} liblsan.so.0", "SCARCITY_ORDERS": str(path)}

    def in_turn(self, action, n_refused, is_thorough):
        """Yields the number of the first allocation that failed, and what action() returned.

        At last none fails, and the number is 0. Unless it `is_thorough`, it passes over the
        allocations that are reached through the same few calls as one that has failed before.
        """
        orders, first = self.orders, None
        orders.to_grant, orders.depth = 0, 0 if is_thorough else DEPTH
        while first != 0:
            orders.n_asked = orders.first_refused = 0
            orders.to_refuse = n_refused
            try:
                result = action()
            finally:
                orders.to_refuse = 0
            first = orders.first_refused
            yield first, result
            orders.to_grant = first if is_thorough else first - JITTER
