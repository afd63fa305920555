"""Turns a Report into text. Reports read results and nothing else."""

from importlib import import_module

from laneproof.support.results import Report

FORMATS = ("text", "json", "markdown", "html", "sarif", "github")


def render(report: Report, form: str) -> str:
    return str(import_module(f"laneproof.reports.as_{form}").render(report))
