"""`laneproof equiv`."""

import argparse
import re
from functools import partial

from laneproof.cli import cxx_options, harness_options, options
from laneproof.commands.check import expressions
from laneproof.cxx.flags.configurations import Mode, configurations, jobs_in_each, on_devices
from laneproof.cxx.harness.subject import Conditions, require_expression
from laneproof.support.results import Report
from laneproof.verify.workers import Job, run_jobs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expressions", nargs=2, metavar="EXPR", help="C++, which may call LLVM's MathExtras helpers")
    harness_options.add_conditions(parser, "var", "assume")
    options.add_format(parser)
    options.add_save(parser)
    options.add_solving(parser)
    cxx_options.configure(parser)
    parser._negative_number_matcher = re.compile(r"-[^-]")  # -n is an expression, not an unknown option


def run(args: argparse.Namespace) -> int:
    sides = [require_expression(expression) for expression in args.expressions]
    conditions, flags = Conditions.parse(args.assume, (), args.var), cxx_options.user_flags(args)
    equivalent = partial(expressions.equivalent, sides, conditions)
    builds = (
        on_devices(flags) if expressions.cuda_headers(sides, conditions) else configurations(flags, None, Mode.HARNESS)
    )
    jobs = jobs_in_each(builds, lambda each: [Job(expressions.NAME, partial(equivalent, each))])
    return options.finish(Report(run_jobs(jobs, options.settings_of(args))), args)
