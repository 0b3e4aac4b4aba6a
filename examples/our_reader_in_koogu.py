"""Koogu's own preprocess, reading tables that its own reader would refuse or double.

python examples/our_reader_in_koogu.py ANNOTATED_AUDIO CLIPS
"""

import sys
from pathlib import Path

from koogu.data.preprocess import from_selection_table_map

from raven_katydid.plugin.reader import AnnotationReader

AUDIO_SETTINGS = {"desired_fs": 96_000, "clip_length": 0.8, "clip_advance": 0.2, "filterspec": [12, 6900, "highpass"]}

if __name__ == "__main__":  # Koogu starts worker processes
    folder, clips = sys.argv[1:]
    pairs = [(path.name, f"{path.stem}.Table.1.selections.txt") for path in sorted(Path(folder).glob("*.wav"))]
    counts = from_selection_table_map(
        AUDIO_SETTINGS, pairs, folder, folder, clips, annotation_reader=AnnotationReader()
    )
    print({str(name): int(count) for name, count in counts.items()})
