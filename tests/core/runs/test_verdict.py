"""Whose fault a run was. Real stalls, kills and disks are with the tests of proc-sensors."""

import pytest

from inward import Sensor
from inward.runs import Run, get_run
from inward.runs._verdict import verdict_on
from inward.status import Situation
from support import plugin

QUIET = {"cpu_stall_seconds": 0, "cpus_usable": 2}
BUSY = QUIET | {"cpu_stall_seconds": 0.9, "busiest_others": {"make": 1.8}}
OWN = BUSY | {"command_usage": {"cpu_seconds": 1.9}, "busiest_others": {"sshd": 0.1}}


@pytest.fixture
def judged(make_kernel):
    def run(code, conditions, *, tokens=10, error_output=None):
        sensors = [Sensor(key, lambda _, v=value: v) for key, value in conditions.items()]
        kernel = make_kernel(plugin("machine", sensors=sensors))
        with Run(kernel, "job", situation=Situation(ctx_limit=1000), keep_text=True) as recorded:
            recorded.observe(tokens)
            recorded.exit_code, recorded.error_output = code, error_output
        return verdict_on(kernel, get_run(kernel, recorded.id))

    return run


@pytest.mark.parametrize(
    ("code", "conditions", "cause"),
    [
        (0, BUSY, None),
        (1, QUIET, "agent"),
        (1, BUSY, "agent"),
        (1, QUIET | {"oom_kills": 1}, "agent"),
        (137, QUIET | {"oom_kills": 1}, "machine"),
        (137, QUIET, "unclear"),
        (130, BUSY, "unclear"),
        (124, BUSY, "machine"),
        (124, QUIET, "agent"),
        (124, OWN, "agent"),
        (124, {}, "unclear"),
        (1, {"full_disks": ["/data"]}, "machine"),
    ],
)
def test_the_exit_status_counts_with_the_conditions(judged, code, conditions, cause):
    assert judged(code, conditions).cause == cause


def test_a_stall_that_successes_had_too_is_no_cause(judged):
    assert judged(124, BUSY).reasons[-1].endswith("of the time, beside make")
    judged(0, BUSY)
    verdict = judged(124, BUSY)
    assert (verdict.cause, verdict.reasons[-1].endswith("successful runs")) == ("agent", True)


def test_a_full_context_is_the_agents_and_a_timeout_may_show_in_the_output(judged):
    assert judged(124, BUSY, tokens=1000).reasons[0] == "a prompt took 100% of the window"
    assert judged(1, BUSY, error_output="subprocess.TimeoutExpired").cause == "machine"
