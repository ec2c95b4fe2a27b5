"""Time quickwood beside its peers. Run nothing else meanwhile."""

import argparse
import importlib
from pathlib import Path

from .harness import LEADS, print_heading, print_row

SUITES = [
    "forests",
    "shapes",
    "scale",
    "accuracy",
    "breiman",
    "family",
    "categories",
    "files",
    "serving",
    "tuning",
    "uncertainty",
    "explanations",
    "workflows",
    "commands",
    "cluster",
    "startup",
]


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="suite", help=f"of {', '.join(SUITES)}; all by default"
    )
    parser.add_argument(
        "--data", type=Path, help="a folder of NAME.parquet; without it, data is generated"
    )
    parser.add_argument(
        "--only", nargs="+", metavar="WORD", help="run the cases whose names hold a word"
    )
    parser.add_argument("--chart", type=Path, help="a picture to draw of the forests suite")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    for suite in options.suites or SUITES:
        print(f"\n## {suite}\n")
        importlib.import_module(f"benchmarks.{suite}").run(options)
    if LEADS:
        print("\n## Every job beside its fastest peer, the worst first\n")
        print_heading("job", "times as fast")
        for job in sorted(LEADS, key=LEADS.get):
            print_row(job, LEADS[job])


if __name__ == "__main__":
    main()
