"""Load and split 100,000 cases: python -m benchmarks.cases"""

import csv
import tempfile
import time
from pathlib import Path

import xlsxwriter

from plasticity.config.loader import parse_environment

if __name__ == "__main__":
    rows = [["id", "text", "label", "group"]]
    rows += [
        [f"{n:06}", f"ticket {n} " + "word " * 40, f"team {n % 20}", n // 3] for n in range(100_000)
    ]
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        with (home / "c.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        with xlsxwriter.Workbook(home / "c.xlsx") as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        began = time.monotonic()
        with (home / "c.csv").open() as file:
            list(csv.DictReader(file))
        bare = time.monotonic() - began
        for name in ("c.csv", "c.xlsx"):
            began = time.monotonic()
            cases = parse_environment({"kind": "cases", "file": name, "input": "text"}, home)
            cases.review(1), cases.fingerprint()
            seconds = time.monotonic() - began
            print(f"{name}: {seconds:.1f} s, {seconds / bare:.0f} times a bare read of the CSV")
