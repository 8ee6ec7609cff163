"""Print peer time over Outfold's time for each workload, as a Markdown table."""

import argparse
import os
import pkgutil
import sys
import time
import warnings
from importlib import import_module

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only workloads whose name starts so")
    parser.add_argument("--all-cores", action="store_true", help="the default is one thread")
    parser.add_argument("--cpu-time", action="store_true", help="for tuning on a busy machine")
    parser.add_argument("--ours-only", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    # BLAS reads these when NumPy is first imported. The first two would pin it to an old kernel.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", *THREAD_VARIABLES):
        os.environ.pop(name, None)
    if not options.all_cores:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    warnings.simplefilter("ignore")
    from benchmarks import workloads

    print("| workload | Outfold, s | peer | peer, s | ratio | target | same answer |")
    print("|---|---|---|---|---|---|---|")
    agreed = [
        run(workload, options)
        for module in pkgutil.iter_modules(workloads.__path__)
        for workload in import_module(f"{workloads.__name__}.{module.name}").WORKLOADS
        if workload.name.startswith(tuple(options.names) or "")
    ]
    return 0 if all(agreed) else 1


def run(workload, options) -> bool:
    from benchmarks.harness import agree, measure

    clock = time.process_time if options.cpu_time else time.perf_counter
    label = f"`{workload.name}`: {workload.description}"
    try:
        contest = workload.prepare(-1 if options.all_cores else 1)
    except (ImportError, FileNotFoundError) as absent:
        print(f"| {label} | skipped: {absent} | | | | | |")
        return True
    peers, agreed = [] if options.ours_only else contest.peers, True
    ours, *others = measure([contest.ours, *(peer.run for peer in peers)], clock)
    if options.ours_only:
        print(f"| {label} | {ours.seconds:.3g} | | | | | |", flush=True)
        return True
    for peer, theirs in zip(peers, others, strict=True):
        if theirs is None:
            print(f"| {label} | {ours.seconds:.3g} | {peer.name} | not installed | | | |")
            continue
        seconds, same = theirs.seconds * peer.scale, agree(peer, ours.answer, theirs.answer)
        ratio = seconds / ours.seconds
        cells = [
            label,
            f"{ours.seconds:.3g}",
            peer.name,
            f"{seconds:.3g}" + "*" * (peer.scale != 1),
            f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x",
            f"{peer.target:.3g}x" + " missed" * (ratio < peer.target) if peer.target else "",
            "yes" if same else "NO",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        label, agreed = "", agreed and same
    return agreed


if __name__ == "__main__":
    sys.exit(main())
