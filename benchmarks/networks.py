"""Measure the networks on one thread: python benchmarks/networks.py [SECTION ...].

Scores are kept in build/network_scores, so that an interrupted run goes on where it
stopped. Delete that folder after changing a network or the recipe.
"""

import argparse

import torch
from _network_accuracy import ablations_section, graz_section, subjects_section
from _network_cost import timing_section
from _network_fusion import fusion_section
from threadpoolctl import threadpool_limits

SECTIONS = {
    "graz": graz_section,
    "subjects": subjects_section,
    "ablations": ablations_section,
    "fusion": fusion_section,
    "timing": timing_section,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"unknown sections {unknown}; choose from {list(SECTIONS)}")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name in names:
            print(f"{name}\n", flush=True)
            SECTIONS[name]()


if __name__ == "__main__":
    main()
