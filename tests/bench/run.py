"""Measures Troupe beside its peers, and prints the medians of interleaved runs.

SWOOLE_SO and PARALLEL_SO give the paths of those extensions, built with the phpize of Troupe's
PHP (Swoole with --enable-swoole-thread). FPM_NTS and FPM_ZTS give those of two FPMs from
the same source, without and with thread safety. A peer that is absent is left out, with a note.
CPU time is the server's, for each request or operation. A wrong answer fails its contender, and
makes the exit status 1. A missed target is only reported, since timings depend on the machine.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from chart import draw
from contenders import Absent, Failure, other_build
from workloads import WORKLOADS


def run_once(workload, contender, quick):
    with tempfile.TemporaryDirectory(prefix="troupe-bench-") as directory:
        log = Path(directory, "log")
        log.touch()
        try:
            return workload.measure(contender, Path(directory), quick)
        except (Failure, OSError, subprocess.SubprocessError, ValueError) as error:
            raise Failure(f"{error!r}\n{log.read_text(errors='replace')[-1000:]}") from error


def measure(workload, rounds, quick):
    """Returns {contender: {unit: the figure of each run}}, and {contender: why it has no figures}."""
    runs = {contender.name: [] for contender in workload.contenders}
    troubles = {}
    for number in range(rounds):
        for contender in workload.contenders[:: -1 if number % 2 else 1]:
            if contender.name in troubles:
                continue
            try:
                runs[contender.name].append(run_once(workload, contender, quick))
            except (Absent, Failure) as trouble:
                troubles[contender.name] = trouble
                del runs[contender.name]
    return {name: {unit: [run[unit] for run in own] for unit in own[0]} for name, own in runs.items()}, troubles


def beside_baseline(workload, program):
    ours = workload.contenders[0]
    return replace(workload, contenders=[ours, other_build(ours, program)], targets=[])


def compare(unit, ours, theirs):
    """The two differ by more than their noise only if no run of one is among those of the other."""
    verdict = "within the noise" if min(ours) <= max(theirs) and min(theirs) <= max(ours) else "DIFFERS"
    spans = " and ".join(f"{show(min(each))}-{show(max(each))}" for each in (ours, theirs))
    ratio = f"{median(ours) / median(theirs):.2f}" if median(theirs) else "-"
    return f"{unit}, Troupe / baseline: {ratio} ({spans}: {verdict})"


def show(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.2f}"


def judge(target, medians):
    subject = f"{target.unit}, Troupe / {target.peer}" if target.peer else target.unit
    figure = target.figure(medians)
    if figure is None:
        return f"{subject}: not measured"
    if target.at_least is not None:
        bound, met = f"at least {target.at_least}", figure >= target.at_least
    else:
        bound, met = f"at most {target.at_most}", figure <= target.at_most
    return f"{subject}: {show(figure)} ({bound}: {'met' if met else 'MISSED'})"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("filter", nargs="?", default="", help="run the workloads named with this")
    parser.add_argument("--quick", action="store_true", help="one short run, to see that it works")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender (3)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios to the peers, as SVG")
    parser.add_argument("--baseline", type=Path, metavar="PROGRAM", help="compare with another build, not with peers")
    options = parser.parse_args()
    chosen = [each for each in WORKLOADS if options.filter.lower() in each.name.lower()]
    if not chosen:
        parser.error("the workloads are:\n  " + "\n  ".join(each.name for each in WORKLOADS))
    if options.baseline:
        chosen = [beside_baseline(each, options.baseline.resolve()) for each in chosen]

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    rounds = 1 if options.quick else options.rounds
    print("One short run each: too rough to quote." if options.quick else f"Medians of {rounds}.")

    failed, results = False, []
    for workload in chosen:
        print(f"\n{workload.name}", flush=True)
        runs, troubles = measure(workload, rounds, options.quick)
        medians = {name: {unit: median(each) for unit, each in own.items()} for name, own in runs.items()}
        results.append((workload, medians))
        for name, figures in medians.items():
            print(f"  {name:16}" + "".join(f"{show(n):>10} {unit}" for unit, n in figures.items()))
        for name, trouble in troubles.items():
            absent = isinstance(trouble, Absent) and name != "Troupe"
            failed |= not absent
            print(f"  {name:16}{'absent' if absent else 'FAILED'}: {trouble}")
        if options.baseline and not troubles:
            for unit, ours in runs["Troupe"].items():
                print(f"  {compare(unit, ours, runs['baseline'][unit])}")
        for target in workload.targets:
            print(f"  {judge(target, medians)}")
    if options.chart:
        options.chart.write_text(draw(results))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
