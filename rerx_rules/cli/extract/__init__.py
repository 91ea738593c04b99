"""`rerx extract`: data to rules."""

from rerx_rules.cli.extract.command import extract as extract
