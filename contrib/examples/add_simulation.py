"""Gives the example network a NEST simulation, `touch`: add_simulation.py NETWORK"""

import json
import subprocess
import sys
from typing import Any

WEIGHTS = {"L4_to_L23": 130, "L23_to_L5": 90, "L5_to_L6": 130, "basket_to_L23": -150}


def drive(types: list[str], rate_hz: float, **times_ms: float) -> dict[str, Any]:
    cells = {"strategy": "cell_model", "cell_models": types}
    settings = {"rate": rate_hz, "weight": 40, "delay": 1, "targetting": cells, **times_ms}
    return {"device": "poisson_generator", **settings}


def main(network: str) -> None:
    config = json.loads(subprocess.check_output(["bsbfs", "cat", network, "config.json"]))
    types = list(config["cell_types"])
    watched = {"strategy": "by_id", "ids": {"L4_stellate": [0, 1]}}
    config["rng"] = {"seed": 1}
    config["simulations"] = {
        "touch": {
            "simulator": "nest",
            "duration": 500,
            "resolution": 0.1,
            "cell_models": {type: {"model": "iaf_psc_alpha"} for type in types},
            "connection_models": {
                tag: {"synapses": [{"weight": weight, "delay": 2}]}
                for tag, weight in WEIGHTS.items()
            },
            "devices": {
                "background": drive(types, 1300),
                "stimulus": drive(["L4_stellate"], 800, start=200, stop=300),
                "spikes": {
                    "device": "spike_recorder",
                    "delay": 1,
                    "targetting": {"strategy": "all"},
                },
                "voltage": {
                    "device": "multimeter",
                    "delay": 1,
                    "properties": ["V_m"],
                    "units": ["mV"],
                    "targetting": watched,
                },
            },
        }
    }
    words = ["bsbfs", "put", network, "config.json", "-"]
    subprocess.run(words, input=json.dumps(config).encode(), check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
