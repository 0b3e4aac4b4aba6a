"""Commands that make and train a project."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import column_option, folder_argument, label_options, time_expansion_option
from raven_katydid.cli.output import PATH, exit_if_any, print_table, shown, spoken_duration, typed

_AMPLE_BACKGROUND_S = 300


@click.command()
@folder_argument
@click.option("--seed", type=click.IntRange(0), default=0, help="Simulates a different study.")
def demo(folder: Path, seed: int) -> None:
    """Simulate a small study and run every main step on it."""
    result = raven_katydid.demo(folder, seed=seed)
    click.echo(f"\nModel:            {shown(result.model)}")
    click.echo(f"Raven tables:     {shown(result.detections)}")
    click.echo(f"Raven Pro bundle: {shown(result.bundle)}")
    click.echo("In simulated recordings that training never heard:")
    click.echo(
        f"  {result.calls_found} of {result.calls} planted calls were found ({result.calls_found / result.calls:.0%})"
    )
    right, count = result.true_detections, result.detection_count
    click.echo(f"  {right} of {count} detections were right ({right / max(count, 1):.0%})")


@click.command()
@folder_argument
@click.option("--focal", multiple=True, type=PATH, help="Clean recordings of single animals, with their tables.")
@click.option("--field", multiple=True, type=PATH, help="Field recordings, with their tables.")
@click.option("--playback", multiple=True, type=PATH, help="Focal calls played outdoors and recorded again.")
@click.option("--noise", multiple=True, type=PATH, help="Recordings without any of your species. No tables needed.")
@click.option("--verdicts", multiple=True, type=PATH, help="A results folder that you have reviewed.")
@label_options
@click.option("--fully-annotated", is_flag=True, help="Every call is marked, so all other time is background.")
@column_option
@time_expansion_option
@click.option("--target", multiple=True, metavar="LABEL", help="Detect only the labels named. [default: all]")
@click.option(
    "--recipe",
    type=click.Choice(["default", "paper", "presence"]),
    default="default",
    help="Ours, the katydid paper's, or one class from clip labels.",
)
def init(folder: Path, **options: Any) -> None:
    """Start a project from folders of labelled audio.

    Writes DIR/project.toml. Each folder option may be repeated or left out.
    """
    project = raven_katydid.init(folder, **options)
    names, audio = project.classes, project.audio
    click.echo(f"Recordings: {project.recordings:,}")
    click.echo(f"Classes:    {len(names)} ({', '.join(names[:12])}{', ...' * (len(names) > 12)})")
    click.echo(f"Listening:  {audio.low_hz:.0f} to {audio.high_hz:.0f} Hz, at a sample rate of {audio.sample_rate} Hz")
    real = spoken_duration(project.background_s) if project.background_s else "none found"
    also = "pauses between calls, " * options["folder_labels"] + "what you marked false, " * bool(options["verdicts"])
    click.echo(f"Background: {real}. Training adds {also}generated noise and silence.")
    if project.background_s < _AMPLE_BACKGROUND_S:
        click.echo(
            "  Real background prevents false detections. Name recordings without your species with --noise,\n"
            "  or label selections or a folder `background`."
        )
        if options["field"] and not (options["fully_annotated"] or options["folder_labels"] or options["labels"]):
            click.echo("  If every call in your tables' recordings is marked, say --fully-annotated.")
    click.echo(f"Wrote {shown(project.path)}. Next: raven-katydid audit {typed(project.path.parent)}, and then train.")
    exit_if_any(project.failures)


@click.command()
@folder_argument
@click.option("--preview", is_flag=True, help="Draw a segment before and after each augmentation.")
@click.option("--to", type=click.Choice(["koogu"]), help="Also write the segments as Koogu's prepared clips.")
@click.option("--out", type=PATH, help="A new folder for those clips.")
@time_expansion_option
def prepare(folder: Path, **options: Any) -> None:
    """Cut and label segments, and show the class balance."""
    prepared = raven_katydid.prepare(folder, **options)
    print_table(prepared.balance)
    click.echo(f"Every segment is listed in {shown(prepared.segments)}.")
    if prepared.preview:
        click.echo(f"The augmentations are drawn in {shown(prepared.preview)}.")
    if options["out"]:
        click.echo(f"Koogu's prepared clips are in {options['out']}.")
    exit_if_any(prepared.failures)


@click.command()
@folder_argument
@click.option(
    "--network", type=click.Choice(["stream", "quasi-densenet", "mobilenet", "crnn"]), help="[default: the recipe's]"
)
@click.option("--epochs", type=click.IntRange(1), help="Rounds of training. [default: the recipe's]")
@click.option("--seed", type=click.IntRange(0), help="The same seed gives the same model.")
@click.option("--from", "from_model", metavar="MODEL", type=PATH, help="Fine-tune this model, with any classes.")
@click.option("--verdicts", multiple=True, type=PATH, help="Also learn from this reviewed table or results folder.")
@time_expansion_option
def train(folder: Path, **options: Any) -> None:
    """Train a detector, and write it to DIR/model.

    An interrupted run goes on from its last epoch. Options replace the values in project.toml.
    """
    trained = raven_katydid.train(folder, **options)
    if trained.earlier_model:
        click.echo(f"The previous model is now {shown(trained.earlier_model)}.")
    click.echo(f"Wrote {shown(trained.model)}. Next: raven-katydid detect {typed(trained.model)} AUDIO --out DIR")
    exit_if_any(trained.failures)
