"""CPU time of each rule-based transformation: python -m benchmarks.transforms DATA"""

import argparse
import time

from rewardaudit.data import Source
from rewardaudit.transforms import RULE_BASED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    items = list(Source(parser.parse_args().data).items())
    total = 0.0
    for transform in RULE_BASED:
        start = time.process_time()
        edited = sum(
            transform.apply(item, seed=0) is not None
            for item in items
            if transform.suits.holds(item)
        )
        seconds = time.process_time() - start
        total += seconds
        print(f"{transform.name:<26}{edited:>7,}{seconds:>7.1f} s")
    print(f"{len(RULE_BASED)} transformations over {len(items):,} items: {total:.0f} s")


if __name__ == "__main__":
    main()
