"""The `raven-katydid` command. Each subcommand parses, calls the function of its name, and prints."""

import click

from raven_katydid.cli import bundles, detection, ecology, evaluation, projects, review, search, tables
from raven_katydid.cli.output import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="raven-katydid")
def main() -> None:
    """Train insect call detectors from Raven Pro selection tables, and run them over audio archives.

    New here? `raven-katydid demo demo` runs every main step on simulated recordings.
    """


for command in [
    projects.demo,
    search.search,
    search.discover,
    projects.init,
    tables.audit,
    projects.prepare,
    projects.train,
    detection.detect,
    detection.merge,
    ecology.sample,
    evaluation.evaluate,
    evaluation.calibrate,
    review.browse,
    review.review,
    evaluation.experiment,
    ecology.activity,
    bundles.export,
    bundles.verify,
    tables.convert,
]:
    main.add_command(command)
