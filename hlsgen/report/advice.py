"""For each loop, in words: what limits it, what a simulation showed, and what to try."""

from dataclasses import dataclass, field

from hlsgen import dataflow as df
from hlsgen.compiler import Compiled
from hlsgen.errors import Location
from hlsgen.lowering.limits import Limit
from hlsgen.lowering.rates import LoopReport
from hlsgen.report.markup import counted
from hlsgen.report.profile import Profile, Rate
from hlsgen.report.remedies import Remedies
from hlsgen.report.stalls import Cause, Stalls
from hlsgen.report.summary import varies
from hlsgen.report.tasks import Tasks
from hlsgen.report.widening import Widening

_TELLING_SHARE = 0.25
"""A cause is named if it accounts for this much of the lost cycles."""
_MOST_CAUSES = 3
_SHORT_RUN = 32
_DOMINANT_SHARE = 0.8
"""An inner loop that needs this much of a loop's cycles is its limit, whatever was predicted."""

_TAGS = {
    Limit.NONE: "",
    Limit.PORT: "limited by a port",
    Limit.RECURRENCE: "limited by a recurrence",
    Limit.MEMORY_ORDER: "limited by memory order",
    Limit.UNIT: "limited by a unit",
    Limit.INNER_LOOP: "limited by a loop within it",
    Limit.CHANNEL: "limited by a channel",
}


@dataclass
class Finding:
    loop: df.Loop
    report: LoopReport
    inner: list["Finding"]
    """The loops directly within it."""
    varies: bool
    limit: Limit
    culprit: Location | None
    verdict: str = ""
    rate: Rate | None = None
    measurement: str = ""
    causes: list[tuple[Cause, int]] = field(default_factory=list)
    """Why it ran slower than predicted, each with its cycles of waiting."""
    remedies: list[str] = field(default_factory=list)
    task: str = ""
    """The name of the task that it is in."""
    excuse: str = ""
    """Why making it quicker would gain nothing."""

    @property
    def tag(self) -> str:
        return _TAGS[self.limit]

    @property
    def ii(self) -> str:
        return f"{self.report.ii:,}" + "+" * self.varies

    @property
    def needed(self) -> int:
        """The cycles that the simulated iterations need at the predicted rate, or those within."""
        own = self.rate.iterations * self.report.ii if self.rate else 0
        return max([own, *(x.needed for x in self.inner)])

    @property
    def may_widen(self) -> bool:
        """Whether it is innermost, and nothing but ports holds it up."""
        is_free = self.limit in (Limit.NONE, Limit.PORT) and self.report.invocations == 1
        return is_free and not self.inner and all(x.kind == Limit.PORT for x, _ in self.causes)

    @property
    def is_at_full_rate(self) -> bool:
        """Whether nothing within holds it up, and its innermost loops begin one a cycle."""
        if self.inner:
            nest = all(x.is_at_full_rate for x in self.inner)
            return nest and self.limit == Limit.INNER_LOOP and not self.remedies
        return self.report.ii == 1 and (self.rate is None or self.rate.keeps_up_with(1))


def findings(
    compiled: Compiled, profile: Profile | None, stalls: Stalls | None, tasks: Tasks | None = None
) -> list[Finding]:
    graph, remedies = compiled.graph, Remedies(compiled)
    found: list[Finding] = []
    # Inner loops first, as what is said of a loop rests on them.
    for loop, report in reversed(list(zip(graph.loops, compiled.loops, strict=True))):
        inner = [x for x in found if x.loop.outer is loop]
        is_limited = report.reason and (report.ii > 1 or inner)
        limit, culprit = (report.limit, report.culprit) if is_limited else (Limit.NONE, None)
        finding = Finding(loop, report, inner, varies(loop, graph), limit, culprit)
        if profile and stalls:
            _measure(finding, profile, stalls)
        causes = [x for x, _ in finding.causes if not (tasks and tasks.explains(x.stream))]
        advice = [text for cause in causes for text in remedies.for_cause(loop, cause)]
        if finding.limit == report.limit:
            advice += remedies.for_limit(loop, report)
        finding.remedies = list(dict.fromkeys(advice))
        finding.verdict = _verdict(finding)
        found.insert(0, finding)
    widening, longest = Widening(compiled), max((x.needed for x in found if not x.inner), default=0)
    for finding in found:
        if finding.report is compiled.calls:
            finding.verdict = f"Each iteration is a call, as calls overlap. {finding.verdict}"
        if memory := widening.copied_by(finding.loop):
            finding.verdict = f"It copies `{memory.name}` to or from the chip. {finding.verdict}"
        if finding.may_widen and finding.needed >= _TELLING_SHARE * longest:
            finding.remedies += widening.for_loop(finding.loop)
        if tasks and (task := tasks.network.task_around(finding.loop)):
            finding.task = task.name
            if excuse := tasks.excuse(task):
                finding.excuse, finding.remedies = excuse, []
    return found


def _verdict(finding: Finding) -> str:
    report = finding.report
    pace = "every cycle" if report.ii == 1 else f"every {report.ii:,} cycles"
    if not finding.varies:
        text = f"An iteration can begin {pace}."
    else:
        text = (
            "Its pace depends on inner trip counts that are known only at run time. If each were "
            f"1, an iteration could begin {pace}."
        )
    if finding.limit != report.limit and finding.limit == Limit.INNER_LOOP:
        text += " Here an inner loop took nearly all of its time."
    elif finding.limit != Limit.NONE and not (
        finding.varies and report.reason.startswith("an inner")
    ):
        text += f" That is set by {report.reason}."
    if finding.inner and finding.is_at_full_rate:
        text += " Every innermost loop in it is already at one iteration a cycle."
    if report.depends_on and not finding.varies:
        text += f" Its pace depends on data: {report.depends_on}."
    if report.invocations > 1:
        text += f" Up to {report.invocations} runs of the loop are interleaved."
    return text


def _measure(finding: Finding, profile: Profile, stalls: Stalls) -> None:
    loop, ii = finding.loop, finding.report.ii
    finding.rate = rate = stalls.rate(loop)
    if rate is None:
        finding.measurement = "The simulation never entered it."
        return
    spent = "at least " * rate.is_bound + counted(rate.cycles, "cycle")
    finding.measurement = f"It ran {counted(rate.iterations, 'iteration')} in {spent}"
    if finding.inner:
        finding.measurement += ", its inner loops included."
        busiest = max(finding.inner, key=lambda x: x.needed)
        if busiest.needed >= _DOMINANT_SHARE * max(rate.cycles, rate.iterations * ii):
            finding.limit, finding.culprit = Limit.INNER_LOOP, busiest.report.location
    elif not rate.keeps_up_with(ii):
        lost = rate.cycles - rate.iterations * ii
        waits = stalls.by_loop[loop].most_common(_MOST_CAUSES)
        finding.causes = [(cause, n) for cause, n in waits if n >= _TELLING_SHARE * lost]
        finding.measurement += f", {lost:,} more than predicted."
        runs = profile.iterations[loop.outer] if loop.outer else profile.calls
        filling = runs * profile.longest_path
        if lost <= filling and (not finding.causes or rate.iterations < _SHORT_RUN * runs):
            finding.measurement += (
                f" Its pipeline fills and drains, with {rate.iterations / runs:,.1f} iterations for"
                f" each {'iteration of the loop around it' if loop.outer else 'call'}."
            )
    elif rate.beats(ii):
        finding.measurement += ": fewer than predicted, which is for its slowest path."
    else:
        finding.measurement += "." if rate.is_bound else ", as predicted."
