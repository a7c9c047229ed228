"""Compile one file once for all its findings, and part them only where that fails."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cudaidxlint.validator.bench import Bench
from cudaidxlint.validator.case import BAD, FIXED, REFERENCE, Case
from cudaidxlint.validator.casefile import read_case
from cudaidxlint.validator.compile.harness import blamed
from cudaidxlint.validator.compile.products import BuildError, Module
from cudaidxlint.validator.extract.macros import ExtractionError
from cudaidxlint.validator.generate.casetext import kernel_case
from cudaidxlint.validator.generate.forms import Cut, Instance, Origin, Whole, write_tree
from cudaidxlint.validator.generate.scenario import Scenario
from cudaidxlint.validator.generate.spelling import guesses


@dataclass(eq=False)
class Draft:
    """One finding's case, as far as it has been built."""

    scenario: Scenario
    about: Mapping[str, str]
    has_fix: bool
    kernel: str = ""
    form: Cut | Whole | None = None
    modules: dict[str, Module] = field(default_factory=dict)
    """By version."""
    errors: dict[str, str] = field(default_factory=dict)
    """Why the bad version does not compile, by form."""
    broken_fix: str = ""

    @property
    def instance(self) -> Instance:
        return Instance(self.scenario.function, self.kernel)


class FileBuild:
    def __init__(self, origin: Origin, bench: Bench) -> None:
        self._bench, self._cut, self._folder = bench, Cut(origin), bench.new_folder()
        self._guesses = guesses(origin.surroundings.frameworks)
        self._forms: list[Cut | Whole] = [self._cut, Whole(origin)] if bench.toolkit.nvcc else [self._cut]
        if bench.choices.whole:
            self._forms.reverse()

    def build(self, drafts: Sequence[Draft]) -> None:
        for form in self._forms:
            if waiting := [draft for draft in drafts if not draft.modules and not _is_hopeless(draft)]:
                for version in (BAD, FIXED):
                    write_tree(self._folder / Path(version).stem, form.tree(version))
                self._try_guesses(waiting, form)
                self._add_fixes([draft for draft in waiting if draft.modules and draft.has_fix], form)

    def data(self, draft: Draft) -> dict[str, Any]:
        """The contents of its `case.toml`."""
        draft.kernel = draft.kernel or draft.scenario.kernel(self._guesses[0])
        form = draft.form or self._forms[-1]
        source = self._own_text(draft, BAD) or "".join(text.decode("latin-1") for text in form.tree(BAD).values())
        return kernel_case(draft.scenario, draft.kernel, draft.about, source, form.build, has_fix=draft.has_fix)

    def case(self, draft: Draft) -> Case:
        """Raises ValueError if it is not a valid one."""
        return read_case(self.data(draft), self._folder, draft.has_fix)

    def files(self, draft: Draft) -> dict[str, bytes]:
        """Those of its folder, but for `case.toml`."""
        form, files = draft.form or self._forms[-1], {}
        for name, version in ((BAD, BAD), (FIXED, FIXED), (REFERENCE, FIXED))[: 3 if draft.has_fix else 1]:
            files[name] = form.source(version, draft.instance).encode()
            files |= {f"{Path(name).stem}/{path}": content for path, content in form.tree(version).items()}
        return files

    def unoptimised(self, draft: Draft) -> Module:
        assert draft.form
        source = draft.form.source(BAD, draft.instance)
        return self._bench.builder.modules([self.case(draft)], BAD, source, optimise=False)[0]

    def _own_text(self, draft: Draft, version: str) -> str:
        with suppress(ExtractionError):
            return self._cut.source(version, draft.instance)
        return ""

    def _try_guesses(self, drafts: Sequence[Draft], form: Cut | Whole) -> None:
        tried: set[tuple[Draft, str]] = set()
        for guess in self._guesses:
            named = ((draft, draft.scenario.kernel(guess)) for draft in drafts if not draft.modules)
            fresh = [pair for pair in named if pair not in tried]
            tried.update(fresh)
            for draft, kernel in fresh:
                draft.kernel, draft.form = kernel, form
            failures = self._compile([draft for draft, _ in fresh], form, BAD) if fresh else {}
            for draft, error in failures.items():
                draft.errors.setdefault(form.title, str(error))
            # Other template arguments help only where the compiler got as far as these.
            drafts = [draft for draft in drafts if draft not in failures or blamed(failures[draft].log)]
        for draft in (draft for draft, _ in tried if not draft.modules):
            draft.kernel, draft.form = "", None

    def _add_fixes(self, drafts: Sequence[Draft], form: Cut | Whole) -> None:
        for draft in drafts:
            before = self._own_text(draft, BAD)
            draft.has_fix = not before or before != self._own_text(draft, FIXED)
        changed = [draft for draft in drafts if draft.has_fix]
        for draft, error in (self._compile(changed, form, FIXED) if changed else {}).items():
            # A fix that changes how the kernel is called is not wrong, but the case's arguments no longer suit it.
            if _is_in_the_case(str(error)):
                draft.has_fix = False
            else:
                draft.broken_fix = str(error)

    def _compile(self, drafts: Sequence[Draft], form: Cut | Whole, version: str) -> dict[Draft, BuildError]:
        build = partial(self._bench.builder.modules, list(map(self.case, drafts)), version)
        try:
            modules = form.compile(version, [draft.instance for draft in drafts], build)
        except ExtractionError as error:
            failure = BuildError(str(error))
        except BuildError as error:
            failure = error
        else:
            for draft, module in zip(drafts, modules, strict=True):
                draft.modules[version] = module
            return {}
        at_fault = {drafts[number].kernel for number in blamed(failure.log)}
        suspects = [draft for draft in drafts if draft.kernel in at_fault]
        others = [draft for draft in drafts if draft not in suspects]
        if isinstance(form, Whole):
            # Each further build would take as long as the first.
            rest = self._compile(others, form, version) if suspects and others else dict.fromkeys(others, failure)
            return rest | dict.fromkeys(suspects, failure)
        parts = [*_by_kernel(suspects), others] if suspects and others else _by_kernel(drafts)
        if len(parts) == 1:
            return dict.fromkeys(drafts, failure)
        return {draft: error for part in parts for draft, error in self._compile(part, form, version).items()}


def _by_kernel(drafts: Iterable[Draft]) -> list[list[Draft]]:
    groups: dict[object, list[Draft]] = {}
    for draft in drafts:
        groups.setdefault((draft.scenario.function.span, draft.kernel), []).append(draft)
    return list(groups.values())


def _is_in_the_case(error: str) -> bool:
    return re.match(r"case\d*\.toml", error) is not None


def _is_hopeless(draft: Draft) -> bool:
    """The rest of its file will not make its arguments fit, though it may declare a name."""
    error = draft.errors.get(Cut.title, "")
    return _is_in_the_case(error) and not re.search("undefined|namespace|no member|incomplete", error)
