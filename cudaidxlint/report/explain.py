"""The rules' descriptions, for the terminal and for `docs/rules.md`."""

from __future__ import annotations

from textwrap import indent

from cudaidxlint.workspace.rules import Rule, load_rule, rule_names


def overview() -> str:
    return "".join(f"{rule.name:22} {rule.level:8} {rule.summary}\n" for rule in map(load_rule, rule_names()))


def explanation(rule: Rule) -> str:
    wrong, right = (indent(code.strip("\n"), "    ") for code in (rule.wrong, rule.right))
    heading = f"{rule.name} (usually {'an' if rule.level == 'error' else 'a'} {rule.level})"
    return f"{heading}\n\n{rule.summary}\n\n{rule.explanation.strip()}\n\nWrong:\n\n{wrong}\n\nRight:\n\n{right}\n"


def reference() -> str:
    rules = [load_rule(name) for name in rule_names()]
    lines = [
        "# Rules",
        "",
        "<!-- Generated from rules/ by `python -m cudaidxlint.report.explain > docs/rules.md`. -->",
        "",
        "`cudaidxlint explain RULE` prints the same text. The level is the usual one:",
        "[each finding gets its own](analysis.md) from the size at which the code breaks.",
        "",
        "| Rule | Level | Finds |",
        "|---|---|---|",
        *(f"| [`{rule.name}`](#{rule.name}) | {rule.level} | {rule.summary} |" for rule in rules),
    ]
    for rule in rules:
        lines += ["", f"## {rule.name}", "", rule.summary, "", rule.explanation.strip()]
        for title, code in (("Wrong", rule.wrong), ("Right", rule.right)):
            lines += ["", f"{title}:", "", "```cuda", code.strip("\n"), "```"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
