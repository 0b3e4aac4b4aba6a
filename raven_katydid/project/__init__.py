"""project.toml: its settings, the recipes that fill them in, and the scenarios of an experiment."""
