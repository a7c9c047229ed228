"""Draw a seeded random sample of corpus findings to be judged: 20 errors and warnings a project, and 30 notes."""

import json
import random

from runs import chosen, headline, lint, parser


def draw(findings: list[dict], size: int, seed: str) -> list[dict]:
    return random.Random(seed).sample(findings, min(size, len(findings)))


def describe(number: int, finding: dict) -> str:
    lines = [f"{number}. {finding['project']}/{headline(finding)}", f"   in {finding['function']}"]
    lines += ["   {path}:{line}: {text}".format_map(label) for label in (*finding["flow"], *finding["related"][:5])]
    if witness := finding["witness"]:
        values = ", ".join(f"{name} = {value}" for name, value in (witness["sizes"] | witness["coordinates"]).items())
        lines.append(f"   breaks at {values or 'any size'}: {witness['outcome']}")
    return "\n".join(lines) + "\n"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seed", type=int, required=True)
    options.add_argument("--each", type=int, default=20, help="errors and warnings from each project")
    options.add_argument("--notes", type=int, default=30, help="notes from all projects together")
    options.add_argument("--json", action="store_true", help="one finding a line, with all its fields")
    arguments = options.parse_args()
    sample, notes = [], []
    for project in chosen(arguments.only):
        findings = [{"project": project.name, **finding} for finding in lint(project)["findings"]]
        grave = [finding for finding in findings if finding["level"] != "note"]
        sample += draw(grave, arguments.each, f"{arguments.seed} {project.name}")
        notes += [finding for finding in findings if finding["level"] == "note"]
    for number, finding in enumerate(sample + draw(notes, arguments.notes, f"{arguments.seed} notes"), 1):
        print(json.dumps(finding) if arguments.json else describe(number, finding))


if __name__ == "__main__":
    main()
