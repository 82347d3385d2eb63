"""What `ftcc predict` does to a CSV or JSON Lines file, as a script on fastText: MODEL IN OUT.

It predicts in batches, and only lowers the texts' case. Tokenising them, as fastText advises, would make it slower.
"""

import csv
import json
import sys
from itertools import islice
from pathlib import Path

import fasttext


def prepared(text):
    return text.lower().replace("\n", " ")


def answered(model, rows, text_of):
    while batch := list(islice(rows, 4096)):
        labels, chances = model.predict([prepared(text_of(row)) for row in batch])
        for row, label, chance in zip(batch, labels, chances, strict=True):
            yield row, label[0].removeprefix("__label__"), round(float(chance[0]), 6)


def main(model_path, source_path, target_path):
    model = fasttext.load_model(model_path)
    with (
        Path(source_path).open(encoding="utf-8", newline="") as source,
        Path(target_path).open("w", encoding="utf-8", newline="") as target,
    ):
        if source_path.endswith(".csv"):
            rows, writer = csv.reader(source), csv.writer(target)
            header = next(rows)
            column = header.index("text")
            writer.writerow([*header, "predicted", "confidence"])
            answers = answered(model, rows, lambda row: row[column])
            writer.writerows([*row, label, chance] for row, label, chance in answers)
        else:
            for row, label, chance in answered(model, map(json.loads, source), lambda row: row["text"]):
                target.write(json.dumps({**row, "predicted": label, "confidence": chance}) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
