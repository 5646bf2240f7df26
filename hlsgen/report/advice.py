"""For each loop, in words: what limits it, what a simulation showed, and what to try."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hlsgen.elaborate.compiled import Compiled
from hlsgen.errors import Location
from hlsgen.ir.storage import Memory
from hlsgen.lowering import elements as el
from hlsgen.report.profile import Profile, Rate, access_of
from hlsgen.report.stalls import Cause, Stalls

_TELLING_SHARE = 0.25
"""A cause is named if it accounts for this much of the lost cycles."""
_MOST_CAUSES = 3
_SHORT_RUN = 32

_REMEDIES = {
    "port": "Make fewer accesses to that array in an iteration: keep a value in a variable, or "
    "split the array into several, each of which gets a port.",
    "recurrence": "Shorten the path from one iteration to the next: move work off it, narrow its "
    "types, or keep several partial results and combine them after the loop.",
    "memory order": "If the accesses never touch the same element, put them in separate arrays. If "
    "a loop updates one element again and again, keep it in a variable.",
    "unit": "Take the division or square root out of the loop, or divide by a constant.",
    "inner loop": "Speed up the inner loop: this one follows it.",
    "latency": "Ask for the data sooner, with a decoupled load, or use a quicker memory.",
    "full channel": "Deepen the channel, or speed up whatever reads it.",
    "empty channel": "Speed up whatever fills the channel. A decoupled load needs a depth above "
    "the memory's latency.",
}


@dataclass
class Finding:
    ring: el.Ring
    loop: el.LoopReport
    limit: str
    verdict: str
    culprit: Location | None
    rate: Rate | None = None
    measurement: str = ""
    causes: list[tuple[Cause, int]] = field(default_factory=list)
    """Why it ran slower than predicted, each with its cycles of waiting."""
    remedies: list[str] = field(default_factory=list)


def findings(compiled: Compiled, profile: Profile | None, stalls: Stalls | None) -> list[Finding]:
    dataflow = compiled.dataflow
    outer = {ring.outer for ring in dataflow.rings}
    found = []
    for ring, loop in zip(dataflow.rings, dataflow.loops, strict=True):
        finding = _predicted(ring, loop, ring in outer)
        if profile and stalls:
            _measure(finding, profile, stalls, ring in outer)
        kinds = [*(cause.kind for cause, _ in finding.causes), finding.limit]
        remedies = (text for kind in kinds for text in _remedies(kind, compiled, finding))
        finding.remedies = list(dict.fromkeys(remedies))
        found.append(finding)
    return found


def _predicted(ring: el.Ring, loop: el.LoopReport, has_inner: bool) -> Finding:
    if loop.reason and (loop.ii > 1 or has_inner):
        pace = "cycle" if loop.ii == 1 else f"{loop.ii:,} cycles"
        verdict = f"An iteration can begin every {pace}. That is set by {loop.reason}."
        if loop.limit == "inner loop" and loop.ii == 1:
            verdict = "It goes as fast as its inner loop lets it."
        finding = Finding(ring, loop, loop.limit, verdict, loop.culprit)
    else:
        finding = Finding(ring, loop, "none", "An iteration can begin every cycle.", None)
    if loop.runs > 1:
        finding.verdict += f" Up to {loop.runs} runs of the loop are interleaved."
    return finding


def _measure(finding: Finding, profile: Profile, stalls: Stalls, has_inner: bool) -> None:
    ring, ii = finding.ring, finding.loop.ii
    finding.rate = rate = stalls.rate(ring)
    if rate is None:
        finding.measurement = "The simulation never entered it."
        return
    spent = f"{'at least ' * rate.is_bound}{rate.cycles:,}"
    finding.measurement = f"It ran {rate.iterations:,} iterations in {spent} cycles"
    if has_inner:
        finding.measurement += ", its inner loops included."
    elif not rate.keeps_up_with(ii):
        lost = rate.cycles - rate.iterations * ii
        waits = stalls.by_loop[ring].most_common(_MOST_CAUSES)
        finding.causes = [(cause, n) for cause, n in waits if n >= _TELLING_SHARE * lost]
        finding.measurement += f", {lost:,} more than predicted."
        runs = profile.iterations[ring.outer] if ring.outer else profile.calls
        if not finding.causes or rate.iterations < _SHORT_RUN * runs:
            finding.measurement += (
                f" Its pipeline fills and drains, with {rate.iterations / runs:,.1f} iterations for"
                f" each {'iteration of the loop around it' if ring.outer else 'call'}."
            )
    elif rate.beats(ii):
        finding.measurement += ": fewer than predicted, which is for its slowest path."
    else:
        finding.measurement += "." if rate.is_bound else ", as predicted."


def _remedies(kind: str, compiled: Compiled, finding: Finding) -> Iterator[str]:
    options, orderings = compiled.options, compiled.dataflow.function.orderings.values()
    if kind == "memory order" and options.ordering != "lsq" and set(orderings) - {"lsq"}:
        yield (
            "`--ordering lsq` lets a load pass stores to other elements, and hands it the data of "
            "a store to the same one. It costs area."
        )
    if kind in _REMEDIES:
        yield _REMEDIES[kind]
    if kind == "port" and _gains_from_ram(compiled, finding.ring):
        yield "`--memory ram` takes a read and a write in the same cycle."
    if kind == "recurrence" and options.mhz:
        yield f"A clock below {options.mhz:g} MHz fits more of the recurrence in each cycle."
    if kind == "recurrence" and finding.ring.outer and finding.loop.runs == 1:
        yield (
            "Runs of a slow inner loop overlap if it only reads memory, the loop around it does "
            "not need its result to go on, and `--interleave` is not 1."
        )


def _gains_from_ram(compiled: Compiled, ring: el.Ring) -> bool:
    """Whether the loop would be quicker if reads and writes had a port each."""
    found = Counter(
        filter(None, (access_of(x) for x in compiled.dataflow.elements if x.ring is ring))
    )

    def cycles(memory: Memory, is_ram: bool) -> int:
        counts = found[memory, False], found[memory, True]
        return max(counts) if is_ram else sum(counts)

    now = max((cycles(x, compiled.options.is_ram(x)) for x, _ in found), default=0)
    return bool(found) and all(cycles(x, is_ram=True) < now for x, _ in found)
