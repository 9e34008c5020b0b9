from argparse import ArgumentParser
from pathlib import Path

from wasabi import table

from .runs import result_of
from .tables import TABLES

parser = ArgumentParser(description="Train and score one table's runs. Finished runs are kept.")
parser.add_argument("table", choices=TABLES)
parser.add_argument("--only", nargs="+", help="the names of some of its runs")
parser.add_argument("--corpora", type=Path, help="the folder with one subfolder per corpus")
parser.add_argument("--gpu-id", type=int, default=-1)
arguments = parser.parse_args()

rows = {}
for run in TABLES[arguments.table]:
    if arguments.only and run.name not in arguments.only:
        continue
    result = result_of(run, arguments.corpora, arguments.gpu_id)
    rows.update({f"{run.name} {split}": result[split] for split in run.splits})
names = list(
    dict.fromkeys(name for row in rows.values() for name in row if not isinstance(row[name], dict))
)
cells = [[run, *(row.get(name, "") for name in names)] for run, row in rows.items()]
print(table(cells, header=["", *names], divider=True, max_col=40))
