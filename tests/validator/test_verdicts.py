import json

import pytest

from cudaidxlint.findings.model import Finding, Witness
from cudaidxlint.source.places import Location
from cudaidxlint.validator.bench import Result
from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.judge import Judgement, Trial, exit_code, judge
from cudaidxlint.validator.observation import Damage, Observation
from cudaidxlint.validator.opinion import compare
from cudaidxlint.validator.results import as_data, as_lines
from cudaidxlint.validator.toolkit import Toolkit
from cudaidxlint.workspace.library import data_folder

RIGHT = Observation(milliseconds=2.0, registers=8, seconds=0.002)
MISSED = Observation(damage=(Damage("out", missed=2**20),))
STRAYED = Observation(damage=(Damage("out", before=3),))
FAULT = Observation(failure="fault: cudaErrorIllegalAddress")
REFUSED = Observation(refusal="too large")
NO_ROOM = Observation(obstacle="needs 16.0 GiB of GPU memory, and 8.0 GiB are free")
STOPPED = Observation(stopped=True)

CASE = load_case(data_folder("fixtures") / "narrowed-thread-index")
GUARDED = load_case(data_folder("fixtures") / "dim3-narrowing")
HIP = load_case(data_folder("fixtures") / "hip-thread-limit")
OWN = CASE._replace(threshold=None, entry=CASE.entry._replace(loop_limit=3))
TOOLKIT = Toolkit("14.2.0", "13.0", None, (), "NVIDIA H100", 90)


def trials(**versions):
    sizes = ("below", "above", "beyond")
    return [Trial(f"{role}.cu", role, dict(zip(sizes, runs, strict=False))) for role, runs in versions.items()]


@pytest.mark.parametrize("failure", [MISSED, STRAYED, FAULT, REFUSED])
def test_a_fix_is_confirmed_when_only_the_bad_version_fails_above_the_threshold(failure):
    runs = trials(bad=[RIGHT, failure], fixed=[RIGHT, RIGHT], automatic=[RIGHT, RIGHT], wrong=[RIGHT, RIGHT, MISSED])
    assert judge(CASE, runs) == Judgement("confirmed")


@pytest.mark.parametrize(
    ("versions", "reason"),
    [
        ({"bad": [MISSED, MISSED]}, "bad.cu is already wrong"),
        ({"bad": [RIGHT, RIGHT, MISSED]}, "bad.cu is right above the threshold"),
        ({"bad": [RIGHT, RIGHT], "unoptimised": [RIGHT]}, "bad.cu is right above the threshold"),
        ({"fixed": [RIGHT, MISSED]}, "fixed.cu is wrong at the size `above`: 1,048,576 missed in out"),
        ({"fixed": [STRAYED, RIGHT]}, "3 written before out"),
        ({"fixed": [RIGHT, RIGHT, FAULT]}, "fixed.cu is wrong at the size `beyond`"),
        ({"fixed": [RIGHT, REFUSED]}, "refused: too large"),
        ({"fixed": [RIGHT, MISSED, NO_ROOM]}, "fixed.cu is wrong"),
        ({"automatic": [RIGHT, MISSED]}, "automatic.cu is wrong"),
        ({"wrong": [RIGHT, RIGHT]}, "is right at every size"),
    ],
)
def test_each_condition_is_needed(versions, reason):
    judgement = judge(CASE, trials(**{"bad": [RIGHT, MISSED], "fixed": [RIGHT, RIGHT], **versions}))
    assert judgement.verdict == "not confirmed"
    assert reason in judgement.reason


def test_a_witness_that_disagrees_is_no_pass():
    runs = trials(bad=[RIGHT, MISSED], fixed=[RIGHT, RIGHT])
    assert judge(CASE, runs, "too low") == Judgement("not confirmed", "too low")


def test_a_bug_that_shows_only_without_optimisation_is_masked():
    runs = [*trials(bad=[RIGHT, RIGHT], fixed=[RIGHT, RIGHT]), Trial("bad.cu -G", "unoptimised", {"above": FAULT})]
    assert judge(CASE, runs).verdict == "masked by this compiler"


def test_too_little_memory_is_a_skip_that_says_what_is_needed():
    judgement = judge(CASE, trials(bad=[RIGHT, NO_ROOM]))
    assert judgement.verdict == "skipped"
    assert "needs 16.0 GiB" in judgement.reason


@pytest.mark.parametrize(
    ("fixed", "verdict"),
    [([RIGHT, REFUSED], "confirmed"), ([RIGHT, RIGHT], "not confirmed"), ([REFUSED, REFUSED], "not confirmed")],
)
def test_a_guard_must_refuse_above_the_threshold_and_only_there(fixed, verdict):
    assert judge(GUARDED, trials(bad=[RIGHT, FAULT], fixed=fixed)).verdict == verdict


@pytest.mark.parametrize(("threads", "verdict"), [(2**32, "confirmed"), (2**32 - 1, "not confirmed")])
def test_hip_is_judged_by_the_grid(threads, verdict):
    runs = trials(bad=[RIGHT, RIGHT._replace(widest_axis=threads)], fixed=[RIGHT, RIGHT])
    assert judge(HIP, runs).verdict == verdict


@pytest.mark.parametrize(
    ("versions", "verdict"),
    [
        ({"bad": [RIGHT, FAULT], "fixed": [RIGHT, RIGHT]}, "reproduced and fixed"),
        ({"bad": [RIGHT, FAULT]}, "reproduced"),
        ({"bad": [RIGHT, RIGHT], "fixed": [RIGHT, RIGHT]}, "not reproduced"),
        ({"bad": [RIGHT, RIGHT._replace(idle=True)], "fixed": [RIGHT, RIGHT]}, "cannot run"),
        ({"bad": [FAULT, FAULT]}, "cannot run"),
        ({"bad": [RIGHT, NO_ROOM]}, "cannot run"),
        ({"bad": [RIGHT, FAULT], "fixed": [RIGHT, RIGHT, MISSED]}, "not confirmed"),
        ({"bad": [RIGHT, STOPPED], "fixed": [RIGHT, RIGHT]}, "reproduced and fixed"),
        ({"bad": [RIGHT, STOPPED], "fixed": [RIGHT, RIGHT._replace(seconds=2.5)]}, "cannot run"),
        ({"bad": [RIGHT, STOPPED]}, "cannot run"),
    ],
)
def test_verdicts_without_a_threshold(versions, verdict):
    assert judge(OWN, trials(**versions)).verdict == verdict


def test_a_kernel_that_disagrees_with_itself_shows_nothing():
    bad, fixed = trials(bad=[RIGHT, MISSED], fixed=[RIGHT, MISSED])
    assert judge(OWN, [bad, fixed._replace(is_reference=True)]).verdict == "cannot run"


@pytest.mark.parametrize(
    ("verdicts", "code"),
    [
        (["confirmed", "reproduced and fixed", "compiled"], 0),
        (["confirmed", "skipped"], 2),
        (["cannot run"], 2),
        (["skipped", "not confirmed"], 1),
        (["masked by this compiler"], 1),
        (["reproduced"], 1),
        (["not reproduced"], 1),
    ],
)
def test_exit_codes(verdicts, code):
    assert exit_code(verdicts) == code


@pytest.mark.parametrize(
    ("sizes", "complaint"),
    [
        ({"count": 2**31 + 1}, ""),
        ({"count": 2**31}, "below the threshold"),
        ({"count": 2**33}, "over 2 times"),
        ({"n": 2**31 + 1}, "no size named count"),
    ],
)
def test_the_witness_must_lie_just_above_the_threshold(sizes, complaint):
    witness = Witness(tuple(sizes.items()), (), "wraps")
    finding = Finding(CASE.rule, "error", "", Location("bad.cu", 1, 1, 1, 1, 0, 0), witness=witness)
    disagreement = compare(CASE, CASE.threshold, [finding]).disagreement
    assert complaint in disagreement
    assert bool(complaint) == bool(disagreement)
    assert "does not report" in compare(CASE, CASE.threshold, [finding._replace(rule="float-index")]).disagreement


def test_reports_give_size_damage_verdict_and_cost():
    slower = RIGHT._replace(milliseconds=2.3, registers=16)
    runs = trials(bad=[RIGHT, MISSED], fixed=[slower, RIGHT], wrong=[RIGHT, RIGHT, MISSED])
    results = [Result("a", CASE.rule, judge(CASE, runs), "", CASE, tuple(runs))]
    lines = [" ".join(line.split()) for line in as_lines(results, TOOLKIT)]
    assert "a [narrowed-thread-index]: confirmed" in lines
    assert "count = 2,148,532,224 wrong 1,048,576 missed in out" in lines
    assert "count = 4,296,015,872 refuted 1,048,576 missed in out" in lines
    assert "fixed.cu all right 2.000 -> 2.300 ms (+15%), 8 -> 16 registers" in lines
    assert lines[-1] == "1 confirmed (on NVIDIA H100; CuPy 14.2.0, NVRTC 13.0)"
    bad, fixed, _ = json.loads(json.dumps(as_data(results, TOOLKIT)))["cases"][0]["versions"]
    assert bad["problems"] == {"below": None, "above": "1,048,576 missed in out"}
    assert fixed["cost"] == {"milliseconds": [2.0, 2.3], "registers": [8, 16]}


def test_the_linters_own_fix_may_be_a_guard_above_the_threshold_only():
    runs = {"bad": [RIGHT, FAULT], "fixed": [RIGHT, RIGHT]}
    assert judge(CASE, trials(**runs, automatic=[RIGHT, REFUSED])).verdict == "confirmed"
    assert judge(CASE, trials(**runs, automatic=[REFUSED, REFUSED])).verdict == "not confirmed"


def test_wrong_values_do_not_count_in_a_buffer_that_races():
    differs, races = Observation(damage=(Damage("out", wrong=9),)), RIGHT._replace(unsteady=("out",))
    assert judge(OWN, trials(bad=[RIGHT, differs], fixed=[RIGHT, RIGHT])).verdict == "reproduced and fixed"
    assert judge(OWN, trials(bad=[RIGHT, differs], fixed=[RIGHT, races])).verdict == "cannot run"
    assert judge(OWN, trials(bad=[RIGHT, FAULT], fixed=[RIGHT, races])).verdict == "reproduced and fixed"


def test_a_fix_that_did_not_finish_is_not_confirmed_by_a_fault_of_the_original():
    assert judge(OWN, trials(bad=[RIGHT, FAULT._replace(unfinished=True)])).verdict == "reproduced"
