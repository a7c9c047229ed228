"""Fetch and lint the corpus. Print coverage, operations, and findings per 1000 lines by project, rule and level."""

import sys
from collections import Counter

from runs import chosen, lint, parser, table

LEVELS = ("error", "warning", "note")


def count(root, report) -> Counter:
    counts = Counter({outcome: report["operations"][outcome] for outcome in ("proved", "reported", "undecided")})
    counts["files"] = len(report["files"])
    counts["failed"] = sum(problem["kind"] == "file" for problem in report["problems"])
    counts["lines"] = sum(len((root / path).read_bytes().splitlines()) for path in report["files"])
    for kind in ("launches", "builtins"):
        counts.update({(kind, key): number for key, number in report["coverage"][kind].items()})
    for finding in report["findings"]:
        counts.update([finding["level"], (finding["rule"], finding["level"])])
    return counts


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "0/0"


def density(counts: Counter, *keys) -> str:
    number = sum(counts[key] for key in keys)
    return f"{1000 * number / counts['lines']:.2f} ({number})" if number else "-"


def main() -> int:
    columns, rules = {}, set()
    for project in chosen(parser(__doc__).parse_args().only):
        report = lint(project)
        columns[project.name] = count(project.root, report)
        rules.update(finding["rule"] for finding in report["findings"])
    total = columns["all"] = sum(columns.values(), Counter())

    table(
        ["Project", "Files", "Failed", "Lines", "Launches", "Built-ins", "Proved", "Reported", "Undecided"],
        [
            [
                name,
                *(str(counts[key]) for key in ("files", "failed", "lines")),
                *(share(counts[kind, "analysed"], counts[kind, "seen"]) for kind in ("launches", "builtins")),
                *(str(counts[key]) for key in ("proved", "reported")),
                share(counts["undecided"], counts["proved"] + counts["reported"] + counts["undecided"]),
            ]
            for name, counts in columns.items()
        ],
    )
    rows = {f"{rule}, {level}": [(rule, level)] for rule in sorted(rules) for level in LEVELS if total[rule, level]}
    rows |= {f"all {level}s": [level] for level in LEVELS} | {"errors and warnings": ["error", "warning"]}
    table(
        ["Findings per 1000 lines (count)", *columns],
        [[title, *(density(counts, *keys) for counts in columns.values())] for title, keys in rows.items()],
    )
    return int(total["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
