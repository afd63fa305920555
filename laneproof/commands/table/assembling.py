"""`audit tables`: the vendor's assembler must accept each row of a table, and refuse what lies just outside it."""

from collections import Counter
from functools import partial
from pathlib import Path

from laneproof.commands.table.boundary import refused_by_rule
from laneproof.commands.table.definition import Row
from laneproof.commands.table.extension import Publication
from laneproof.commands.table.listing import counted, list_rows, spelled
from laneproof.commands.table.python import describe
from laneproof.smt.solver import Solver
from laneproof.support.behaviours import collect, no_such
from laneproof.support.results import Counterexample, Grid, Report, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.targets.backend import Acceptance, Assembler, Reply
from laneproof.targets.registry import DEFAULT_BACKEND
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import Outcome
from laneproof.verify.workers import Job, run_jobs

_MAX_SHOWN = 20


def audit(path: str | Path | None, settings: Settings, pattern: str | None = None) -> Report:
    offered = [publication for publication in collect(Publication, "publications") if publication.ptx]
    chosen = [publication for publication in offered if (pattern or "") in publication.table.name]
    if not chosen:
        raise no_such(
            f"table with {DEFAULT_BACKEND.language}", pattern or "", [publication.table.name for publication in offered]
        )
    named = str(path) if path else None
    assemblers = [DEFAULT_BACKEND.assembler(named, each.ptx_target, each.ptx_version) for each in chosen]
    title = f"Tables against {assemblers[0].release()}"
    jobs = [
        Job(each.table.name, partial(_audit, each, assembler), group="tables")
        for each, assembler in zip(chosen, assemblers, strict=True)
    ]
    return Report(run_jobs(jobs, settings), title)


def _audit(publication: Publication, assembler: Assembler, solver: Solver) -> Result:
    assert publication.ptx
    assembler.require_target()
    listing = list_rows(describe(publication.table, solver), solver)
    if not listing.result.verdict.passed:
        return listing.result
    refused = refused_by_rule(listing)
    forms = [*[("", row) for row in listing.rows], *[(rule, row) for rule, rows in refused.items() for row in rows]]
    bodies = [publication.ptx(row) for _, row in forms]
    replies = assembler.assemble(bodies)
    outside = counted(len(forms) - len(listing.rows), "illegal neighbour")
    tally = Counter(reply.status for reply in replies)
    result = Result(
        publication.table.name,
        listing.result.verdict,
        listing.result.expected,
        f"{counted(len(listing.rows), 'legal row')} and {outside}, on {assembler.target}",
        notes=[
            ", ".join(f"{status} {tally[status]:,}" for status in Acceptance),
            "neighbours by rule: " + ", ".join(f"{r.name!r} {len(refused.get(r.name, ()))}" for r in listing.rules),
        ],
    )
    result.narrowings, result.outside = listing.result.narrowings, listing.result.outside
    wrong = [n for n, (rule, _) in enumerate(forms) if replies[n].status is not _wanted(rule)]
    if wrong:
        inputs = [{name: forms[n][1][name] for name in listing.parameters} for n in wrong]
        rows = [[spelled(i), _wanted(forms[n][0]), replies[n].status] for n, i in zip(wrong, inputs, strict=True)]
        Outcome(Verdict.REFUTED).record(result)
        result.counterexample = _example(assembler, inputs[0], forms[wrong[0]][0], bodies[wrong[0]], replies[wrong[0]])
        title = counted(len(wrong), "disagreement")
        result.counterexample.diagrams.append(Grid(["form", "table", assembler.name], rows[:_MAX_SHOWN], title))
        return confirm(result, lambda: assembler.assemble([bodies[wrong[0]]])[0].status is replies[wrong[0]].status)
    return result


def _wanted(broken_rule: str) -> Acceptance:
    return Acceptance.REJECT if broken_rule else Acceptance.ACCEPT


def _example(assembler: Assembler, inputs: Row, broken_rule: str, body: str, reply: Reply) -> Counterexample:
    form = f"a form that breaks {broken_rule!r}" if broken_rule else "a legal row"
    verb = {Acceptance.ACCEPT: "accepts", Acceptance.REJECT: "rejects", Acceptance.CRASH: "crashes on"}[reply.status]
    return Counterexample(
        inputs,
        f"{assembler.name} {verb} {form}" + (f": {reply.message}" if reply.message else ""),
        files={assembler.suffix: "".join(assembler.module([body]))},
        origin={
            "front_end": "tables",
            "target": assembler.target,
            "version": assembler.version,
            "body": body,
            "wanted": str(_wanted(broken_rule)),
        },
    )
