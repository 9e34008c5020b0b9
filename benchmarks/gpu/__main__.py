from argparse import ArgumentParser
from pathlib import Path
from pprint import pprint

from ..accuracy.data import prepare
from ..meters import in_new_process, keep
from .checks import run_checks
from .recipes import CORPORA, compare_recipes
from .setting import Setting
from .speeds import measure_speeds

PARTS = ("checks", "speeds", "recipes")

if __name__ == "__main__":
    parser = ArgumentParser(description="Check and measure all that needs a GPU.")
    parser.add_argument("corpora", type=Path, help="the folder with one subfolder per corpus")
    parser.add_argument("--gpu-id", type=int, default=0, help="-1 rehearses on the CPU")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--at-once", type=int, default=6, help="trainings that share the card")
    arguments = parser.parse_args()
    setting = Setting(arguments.gpu_id)
    for corpus in CORPORA:
        prepare(corpus, arguments.corpora)
    parts = {
        "checks": lambda: run_checks(setting, arguments.at_once),
        "speeds": lambda: in_new_process(measure_speeds, setting),  # which then frees the card
        "recipes": lambda: compare_recipes(setting, arguments.at_once),
    }
    for name in arguments.only:
        figures = parts[name]()
        if setting.is_rehearsal:
            pprint({name: figures})
        else:
            keep("gpu", name, {"device": setting.card, **figures})
