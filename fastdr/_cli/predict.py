"""`fastdr predict`: label new samples with a saved model, and score it if they have labels."""

import argparse
import json

from fastdr._cli.arguments import given, path
from fastdr._cli.compare_options import TEXT_OPTIONS, add_text_options
from fastdr._cli.console import show, tell, uncollected

_EXAMPLES = """examples:
  fastdr predict results new.csv
  fastdr predict results/model.npz cohort.gct --samples cohort.cls --out validation"""


# fmt: off
def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL NEW [options]"
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("model", type=path, metavar="MODEL",
        help="the folder that `fastdr compare --out` wrote, or the model.npz in it")
    add("new", type=path, metavar="NEW",
        help="the new samples; it needs only the features that the model uses, in any order")
    add("--label", metavar="COLUMN",
        help="their true classes, in NEW or in the sample sheet (default: the column that has the "
             "name of the training label, if there is one)")
    add("--samples", type=path, metavar="SHEET",
        help="a sample sheet, matched by name, or a .cls file")
    add("--out", type=path, metavar="DIR",
        help="save predictions.csv, neighbors.csv and any validation.json")
    add("--json", action="store_true", help="print the result as JSON, and nothing else")
    add = parser.add_argument_group("where a file leaves doubt").add_argument
    add_text_options(add)
    add("--worksheet", metavar="NAME", help="the worksheet of NEW")
# fmt: on


def run(options: argparse.Namespace) -> int:
    with uncollected():
        from fastdr._cli.answers import new_samples
        from fastdr._comparison.model_file import model_path, read_model
        from fastdr._comparison.wording import configuration
        from fastdr._files.new_samples import read_new
        from fastdr._report.predictions import predict
        from fastdr._report.save import PREDICTION_FILES, destination, save_predictions

    if options.out:
        inputs = [model_path(options.model), *given(options, ("new", "samples")).values()]
        (place := destination(options.out, inputs)).check(PREDICTION_FILES)
    model = read_model(options.model)
    reading = given(options, (*TEXT_OPTIONS, "label", "samples", "worksheet"))
    reading |= {"usual_label": model.about.get("label"), "left_out": model.about.get("left_out")}
    new = read_new(options.new, model.names, model.levels, **reading)
    predictions = predict(model, new)
    try:
        for note in save_predictions(place, predictions) if options.out else ():
            tell(note)
    finally:  # A full disk need not cost the answer too.
        if options.json:
            about = {"best": model.about["winner"], "warnings": options.warnings}
            print(json.dumps(about | predictions.as_json()), flush=True)
        else:
            needs = f"{model.is_used.sum():,} of their features"
            if model.depth is not None:
                needs += ", and most other genes for the sequencing depth"
            lines = [
                f"Model: {configuration(model.about['winner'])}, fitted to {len(model.codes):,} "
                f"samples. It needs {needs}.",
                f"New samples in {new.source}: {len(new.X):,}.",
            ]
            show(lines + new.notes + new_samples(predictions, saved=bool(options.out)))
    if options.out:
        tell(f"saved {options.out / PREDICTION_FILES[0]}")
    return 0
