"""The parts, in the order of the report."""

from . import (
    blocklists,
    churn,
    control,
    forwarding,
    latency,
    lookups,
    overload,
    sizes,
    stages,
    sweep,
    tables,
    watching,
)

PARTS = {
    "traffic": forwarding.TRAFFIC,
    "sizes": sizes.PART,
    "features": forwarding.FEATURES,
    "stages": stages.PART,
    "watching": watching.PART,
    "simd": forwarding.SIMD,
    "workers": forwarding.WORKERS,
    "blocklists": blocklists.RATES,
    "churn": churn.PART,
    "latency": latency.PART,
    "overload": overload.PART,
    "lookups": lookups.PART,
    "tables": tables.PART,
    "control": control.PART,
    "blocklist-loading": blocklists.LOADING,
    "sweep": sweep.PART,
}
