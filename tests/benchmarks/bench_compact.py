"""`kv-compact` against `kv`, with the default model on the SQuAD-format file in `SQUAD_FILE`.

It takes over an hour on two cores. `PARTS` names some of whole, curve, long and speed.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from attrs import evolve
from measuring import peak_memory, report
from subject import HANDBOOK

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward_ask import Host
from inward_ask.evaluation import Contender, Quiz, evaluate, is_right, read_quizzes

EXACT, COMPACT = (
    Contender("kv", params={"dtype": "float32"}),
    Contender("kv-compact", params={"dtype": "float32"}),
)
CURVE_ARTICLES = slice(10, 14)  # none of them had a say in the method or its defaults
CURVE = [(0.5, 4), (0.22, 2.75), (0.12, 2), (0.07, 2)]
CUTS = [4, 8, 30]
LONG_CHARACTERS = 33_000  # about 7,000 tokens
LONG_QUESTIONS = 100
PLOT = Path(__file__).parents[2] / "docs" / "images" / "compact.svg"


def score(home, quizzes, *contenders):
    return evaluate(inward.Kernel.load(home=home), quizzes, contenders, with_baseline=False)


def times_smaller(exact, other):
    """With every exact state in bfloat16, which is half of that in float32."""
    return exact.adapter_bytes / other.adapter_bytes / (1 if other.profile == exact.profile else 2)


def compare(quizzes, exact, compact):
    questions = [question for quiz in quizzes for question in quiz.questions]
    pairs = zip(questions, exact.answers, compact.answers, strict=True)
    kept = sum(is_right(a, q.answers) and is_right(b, q.answers) for q, a, b in pairs)
    counts = f"{compact.correct} against {exact.correct} of {exact.questions}"
    report("  times smaller than kv in bfloat16", times_smaller(exact, compact), at_least=8)
    report("  right answers, over kv's", compact.correct / exact.correct, counts, at_least=0.85)
    report(
        "  share of kv's right answers still right", kept / exact.correct, f"{kept}", at_least=0.85
    )
    for what, name, most in (
        ("build", "build_seconds", 5),
        ("first token", "seconds_to_first_token", 1),
    ):
        ours, theirs = getattr(compact, name), getattr(exact, name)
        report(f"  {what}, over kv's", ours / theirs, f"{ours:.2f} s, {theirs:.2f} s", at_most=most)


def whole(home, quizzes):
    print("Each article as a document")
    compare(quizzes, *score(home, quizzes, EXACT, COMPACT))


def long(home, quizzes):
    """Each profile has a process of its own, so that nothing else is in its peak."""
    text, questions = "", []
    for quiz in quizzes[CURVE_ARTICLES.start :]:
        if len(text) + len(quiz.document) > LONG_CHARACTERS + 2000:
            break
        text, questions = f"{text}{quiz.document}\n\n", questions + list(quiz.questions)
    count = min(LONG_QUESTIONS, len(questions))
    joined = [
        Quiz("joined", text, tuple(questions[n * len(questions) // count] for n in range(count)))
    ]
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        (exact, theirs), (compact, ours) = (
            pool.submit(with_peak, home, joined, contender).result()
            for contender in (EXACT, COMPACT)
        )
    print(f"Articles joined to {len(text):,} characters; kv takes {exact.adapter_bytes:,} bytes")
    compare(joined, exact, compact)
    detail = f"{ours / 1e6:.0f} MB, {theirs / 1e6:.0f} MB"
    report("  peak memory, over kv's", ours / theirs, detail, at_most=2)


def with_peak(home, quizzes, contender):
    return score(home, quizzes, contender)[0], peak_memory()


def speed(home, _quizzes):
    """The two take turns, on the example handbook."""
    kernel, asked = inward.Kernel.load(home=home), [Message("user", "Tell me about the stations.")]

    def timed(artifact_id):
        started = time.perf_counter()
        *_, ending = host.generate(artifact_id, asked, Options(max_tokens=16), session="bench")
        rest = time.perf_counter() - started - ending.seconds_from_mount
        return ending.seconds_from_mount, rest / (ending.tokens_generated - 1)

    ids = [
        internalize.create(kernel, HANDBOOK, profile=c.profile, params=c.params).artifact_id
        for c in (EXACT, COMPACT)
    ]
    for artifact_id in ids:
        internalize.attach(kernel, artifact_id, session="bench")
    with Host(kernel) as host:
        rounds = [list(map(timed, ids)) for _ in range(9)]
    for index, what in enumerate(("first token", "each later token")):
        theirs, ours = (median(r[side][index] for r in rounds[1:]) for side in (0, 1))
        report(
            f"On the handbook: {what}, over kv's",
            ours / theirs,
            f"{ours:.3f} s, {theirs:.3f} s",
            at_most=1,
        )


def curve(home, quizzes):
    chosen = quizzes[CURVE_ARTICLES]
    settings = [evolve(COMPACT, params=COMPACT.params | {"keep": k, "bits": b}) for k, b in CURVE]
    exact, *compacted = score(home, chosen, EXACT, *settings)
    cut = [
        score(
            home, [evolve(q, document=q.document[: len(q.document) // n]) for q in chosen], EXACT
        )[0]
        for n in CUTS
    ]
    labels = [f"keep={k} bits={b}" for k, b in CURVE] + [f"the first 1/{n}" for n in CUTS]
    for label, found in zip(["kv", *labels], [exact, *compacted, *cut], strict=True):
        detail = f"{found.correct} of {found.questions} right {found.confidence_interval}"
        report(f"{label}: times smaller", times_smaller(exact, found), detail)
    plot(exact, compacted, cut)


def plot(exact, compacted, cut):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "inward"})
    axes = Figure(figsize=(7.5, 4), layout="constrained").subplots()
    lines = {"kv-compact (keep, bits)": compacted, "kv of the document's start": cut}
    for label, scores in lines.items():
        sizes = [1, *(times_smaller(exact, found) for found in scores)]
        low, high = zip(*(found.confidence_interval for found in (exact, *scores)), strict=True)
        shares = [found.correct / found.questions for found in (exact, *scores)]
        axes.plot(sizes, shares, marker="o", label=label)
        axes.fill_between(sizes, low, high, alpha=0.12)
    for setting, found in zip(CURVE, compacted, strict=True):
        place = times_smaller(exact, found), found.correct / found.questions
        axes.annotate(
            "{}, {}".format(*setting), place, (0, 8), textcoords="offset points", ha="center"
        )
    ticks = [1, 2, 4, 8, 16, 32, 64]
    axes.set(xscale="log", ylim=(0, None), xlabel="times smaller than kv in bfloat16")
    axes.set_ylabel(f"right answers, of {exact.questions}; shaded: 95%")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left")
    PLOT.parent.mkdir(exist_ok=True)
    axes.figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if not (path := os.environ.get("SQUAD_FILE")):
        print("Set SQUAD_FILE to a file in SQuAD's format to compare kv-compact with kv.")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for part in os.environ.get("PARTS", "whole,curve,long,speed").split(","):
                globals()[part](Path(scratch), read_quizzes(path))
