"""Compare stacktap's stacks with the truth. README.md gives the rules in words."""
import math
import re
from collections import Counter
from dataclasses import dataclass, field

from .spec import C_RUNTIME, step

HZ = 997
PASS_PERCENT = 99.0
LEAST_HOT_SECONDS = 0.25

# Inside these a task has no user stack to speak of.
BETWEEN_PROGRAMS = re.compile(r"do_exit|do_execveat_common|bprm_execve|ret_from_fork(_asm)?")
NEVER_RUNS = re.compile(r"decoy_")


@dataclass
class Result:
    case: str
    status: str = "fail"  # or pass
    samples: int = 0  # everything the tool reported
    hot: int = 0
    due: int = 0  # hot samples that the CPU time calls for
    right: int = 0
    wrong: int = 0
    right_percent: float = 0.0
    wrong_percent: float = 0.0
    problems: list = field(default_factory=list)
    examples: list = field(default_factory=list)  # the commonest stacks that were not right


def fewest(due):
    """The lowest honest sample count where CPU time x rate comes to `due`."""
    return 0.97 * due - math.sqrt(due)


def most(due):
    """Generous: a reader woken by each sample takes the CPU only between samples,
    so the workload is sampled for time that it was not charged."""
    return 1.75 * due


def match_ends(chain, names):
    """Every n for which names[:n] is exactly the chain."""
    ends = {0}
    for link in chain:
        reached = set()
        for start in ends:
            end = start
            while end - start < link.most and end < len(names) and link.accepts(names[end]):
                end += 1
            reached.update(range(start + link.least, end + 1))
        ends = reached
    return ends


def innermost_steps(chain):
    """The steps that can truthfully name the sampled instruction."""
    for index, link in enumerate(chain):
        if link.least and not link.inlined:
            return chain[: index + 1]
    return chain


class Truth:
    """A case together with the ledger of one run of it."""

    def __init__(self, case, phases):
        self.case = case
        self.phases = phases
        self.chains = {label: case.chains(label) for label in case.phases}
        self.kernel = [step(item) for item in case.kernel]

    def candidates(self, stack):
        """The (label, chain) pairs that the sample may belong to; none if it is not hot."""
        if any(BETWEEN_PROGRAMS.fullmatch(name or "") for name in stack.kernel):
            return []
        if stack.pc is None:  # nothing shows that it was not hot
            return [(label, chain) for label, chains in self.chains.items() for chain in chains]
        return [
            (label, self.chains[label][min(position, len(self.chains[label]) - 1)])
            for label, phase in self.phases.items()
            for position, start, end in phase.ranges
            if start <= stack.pc < end
        ]

    def has_false_name(self, stack, candidates):
        if any(NEVER_RUNS.match(name or "") for name in stack.user):
            return True
        return bool(candidates) and not any(self.names_fit(stack, chain) for _, chain in candidates)

    def names_fit(self, stack, chain):
        def known(name, links):
            return (
                name is None
                or any(link.accepts(name) for link in links)
                or re.fullmatch(self.case.also_true, name)
            )

        everywhere = {*chain, C_RUNTIME}
        return all(known(name, innermost_steps(chain)) for name in stack.user[:1]) and all(
            known(name, everywhere) for name in set(stack.user[1:])
        )

    def right_label(self, stack, candidates):
        """The phase whose whole chain the stack shows, if any."""
        if stack.kernel_cut or (stack.user_cut and not self.case.open_ended):
            return None
        if self.kernel and len(stack.kernel) not in match_ends(self.kernel, stack.kernel):
            return None
        return next((label for label, chain in candidates if match_ends(chain, stack.user)), None)

    def workload_problems(self):
        """Reasons why this run did not put the tool to the intended test."""
        if set(self.phases) != set(self.case.phases):
            return ["the workload did not report all its phases"]
        if sum(phase.seconds for phase in self.phases.values()) < LEAST_HOT_SECONDS:
            return ["the workload did not run to its end"]
        if self.case.same_address and not set.intersection(*(p.ranges for p in self.phases.values())):
            return ["the workload's phases did not share an address"]
        return []


class Tally:
    """The hot samples of one run, sorted into right, wrong and incomplete."""

    def __init__(self, truth, stacks):
        self.due = {label: phase.seconds * HZ for label, phase in truth.phases.items()}
        self.right = Counter()  # by label
        self.wrong, self.incomplete = Counter(), Counter()  # by description
        for stack in stacks:
            candidates = truth.candidates(stack)
            if truth.has_false_name(stack, candidates):
                self.wrong[stack.describe()] += stack.count
            elif label := truth.right_label(stack, candidates):
                self.right[label] += stack.count
            elif candidates:
                self.incomplete[stack.describe()] += stack.count
        self.short = [label for label, due in self.due.items() if self.right[label] < fewest(due)]
        self.find_impostors(truth.phases)

    def find_impostors(self, phases):
        """Samples that one phase lacks and another at the same address has in excess
        look right one by one, but carry the other phase's names."""
        accounted_for = self.wrong.total() + self.incomplete.total()
        for victim in self.short:
            if self.right[victim] + accounted_for >= fewest(self.due[victim]):
                continue
            lacking = round(self.due[victim]) - self.right[victim] - accounted_for
            for label, due in self.due.items():
                excess = self.right[label] - round(due)
                if excess > due - fewest(due) and phases[label].ranges & phases[victim].ranges:
                    taken = min(excess, lacking)
                    self.right[label] -= taken
                    self.wrong[f"samples of '{victim}' under the names of '{label}'"] += taken
                    break


def judge(case, phases, stacks):
    truth = Truth(case, phases)
    result = Result(case.name, samples=sum(stack.count for stack in stacks))
    result.problems = truth.workload_problems()
    if result.problems:
        return result

    tally = Tally(truth, stacks)
    due = sum(tally.due.values())
    result.due = round(due)
    result.right, result.wrong = tally.right.total(), tally.wrong.total()
    result.hot = result.right + result.wrong + tally.incomplete.total()
    too_few = result.hot < fewest(due)
    denominator = due if too_few else result.hot  # lost samples count against the tool
    result.right_percent = 100 * result.right / denominator
    result.wrong_percent = 100 * result.wrong / denominator
    result.examples = [
        f"{count} {kind}: {text}"
        for kind, counter in (("wrong", tally.wrong), ("incomplete", tally.incomplete))
        for text, count in counter.most_common(3)
    ]

    if result.wrong:
        result.problems.append("false names")
    if result.hot > most(due):
        result.problems.append("too many samples")
    if too_few:
        result.problems.append("too few samples")
    elif 100 * tally.incomplete.total() / denominator > 100 - PASS_PERCENT:
        result.problems.append("incomplete stacks")
    elif tally.short and not result.wrong:
        result.problems.append(f"too few samples of '{tally.short[0]}'")
    result.status = "fail" if result.problems else "pass"
    return result
