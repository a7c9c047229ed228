"""Makes the trace of a finished execution. Nothing in it refers to the engine."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from cudaidxlint.engine import memory, syntax, templates
from cudaidxlint.engine.machine import CUDA_FILES, Machine
from cudaidxlint.engine.recorder import LaunchDraft, StepDraft
from cudaidxlint.engine.values import (
    TYPES,
    Binding,
    Cell,
    Class,
    CType,
    Frame,
    Indirect,
    Num,
    Obj,
    Origin,
    Overloads,
    Pack,
    Ptr,
    Value,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.limits import DEEPEST_TYPE
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import Symbol, Term
from cudaidxlint.trace import values as frozen
from cudaidxlint.trace.records import Call, Launch, Step, Trace, Use


def freeze(m: Machine, entry: ir.Function) -> Trace:
    record, freezer = m.record, _Freezer(m)
    steps = tuple(map(freezer.step, record.steps))
    launches = tuple(map(freezer.launch, record.launches))
    return Trace(
        entry=entry,
        terms=m.terms,
        steps=steps,
        open=record.open,
        used=record.used,
        launches=launches,
        imprecisions=tuple(record.imprecisions),
        totals=record.totals,
        usual=tuple(record.usual),
        widened=record.widened,
        is_gpu_code=bool(launches) or record.calls_the_runtime or entry.span.path.endswith(CUDA_FILES),
        reached=frozenset(record.reached),
        passed_over=dict(record.passed_over),
        statements=m.budget.spent,
        readings=tuple(record.readings),
    )


class _Freezer:
    """What was one object in the execution is one object in the trace."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self._open: set[Origin] = set()
        self.launch = cache(self._launch)
        self.call = cache(self._call)
        self.buffer = cache(self._buffer)
        self.struct = cache(self._struct)

    def step(self, step: StepDraft) -> Step:
        launch = self.launch(step.launch) if step.launch else None
        uses = (
            Use(*use[:4], self.call(use.frame), self.launch(use.launch) if use.launch else None) for use in step.uses
        )
        is_local = step.kind == "narrowing" and any(cell.name == step.name for cell in step.frame.locals.values())
        operand = step.operand
        return Step(
            step.bit,
            step.kind,
            step.node,
            step.node.wraps,
            operand.type,
            step.operations,
            operand.flags,
            operand.steps,
            step.path,
            self.call(step.frame),
            step.statement.span,
            launch,
            step.name,
            is_local,
            tuple(uses),
            step.more_uses,
            step.widened,
            step.wide,
            step.counts,
            step.divides,
            step.divisor,
        )

    def _call(self, frame: Frame) -> Call:
        caller = self.call(frame.caller) if frame.caller else None
        is_offered = caller and caller.caller and self._m.program.derived(frame.function, syntax.is_offered)
        return Call(frame.function, caller, frame.call, bool(caller and (caller.is_covered or is_offered)))

    def _launch(self, draft: LaunchDraft) -> Launch:
        bound = draft.scope.names if draft.scope else {}
        return Launch(
            span=draft.span,
            grid=tuple(map(_number, draft.grid)),
            block=tuple(map(_number, draft.block)),
            path=draft.path,
            call=self.call(draft.frame) if draft.frame else None,
            name=draft.name,
            kernel=draft.kernel,
            template={p.name: self._binding(bound.get(p.name, ir.UNKNOWN), 0) for p in _template(draft)},
            arguments=tuple(
                frozen.Argument(cell.name, self._value(cell.value, cell.type, 0), self._type(cell.type, 0))
                for cell in draft.arguments
            ),
            in_loop=draft.in_loop,
            limits_all_axes=draft.limits_all_axes,
            skips_from=draft.skips_from,
            most_blocks=draft.most_blocks,
            builtins={key: number.term for key, number in draft.builtins.items()},
            loops=tuple(draft.loops),
            scaled=draft.scaled,
            escaped=draft.escaped,
            draws_work=draft.draws_work,
            accesses=tuple((self._address(pointer), path) for pointer, path in draft.accesses),
            casts=tuple((self.buffer(view.origin), self._address(pointer)) for view, pointer in draft.casts),
            shared=draft.shared,
        )

    def _buffer(self, origin: Origin) -> frozen.Buffer:
        held = origin.made.items() if self._m.options.keeps_traces and origin not in self._open else ()
        self._open.add(origin)
        pointers = tuple(self._address(value) for at, value in held if isinstance(at, Term) and isinstance(value, Ptr))
        return frozen.Buffer(origin.name, origin.source == "zero", tuple(_loads(origin, set())), pointers)

    def _view(self, origin: Origin) -> frozen.View:
        sizes = origin.shape.sizes.items() if origin.shape else ()
        axes = ((at, size) for (what, at), size in sizes if what == "axis" and isinstance(at, Term))
        subscripts: list[tuple[Term, ...]] = []
        level = [origin]
        while level and len(subscripts) < DEEPEST_TYPE:
            made = [(at, value) for each in level for at, value in each.made.items() if isinstance(at, Term)]
            subscripts.append(tuple(at for at, _ in made))
            level = [value.origin for _, value in made if isinstance(value, Obj)]
        known = tuple((int(at.lo), size) for at, size in axes if at.op == "const")
        return frozen.View(self.buffer(origin), known, tuple(subscripts))

    def _address(self, pointer: Ptr) -> frozen.Address:
        element = self._type(memory.element_type(pointer.target.type), 0, has_fields=True)
        return frozen.Address(self.buffer(pointer.target.origin), element, pointer.offset)

    def _binding(self, binding: Binding, depth: int) -> frozen.Binding:
        return self._type(binding, depth) if isinstance(binding, TYPES) else self._value(binding, ir.UNKNOWN, depth)

    def _type(self, kind: CType, depth: int, *, has_fields: bool = False) -> frozen.Type:
        if isinstance(kind, Indirect):
            return frozen.Pointer(self._type(kind.to, depth), kind.array)
        if isinstance(kind, Class):
            return self.struct(kind, depth + 1, has_fields) if depth < DEEPEST_TYPE else ir.UNKNOWN
        return kind

    def _struct(self, kind: Class, depth: int, has_fields: bool) -> frozen.Struct:
        record, args = kind.record, tuple(self._binding(arg, depth) for arg in kind.args)
        if record is None:
            return frozen.Struct(kind.name, "", args)
        declared = (field.type for field in record.fields if has_fields and field.storage != "static")
        return frozen.Struct(kind.name, record.scope, args, True, tuple(self._field(kind, d, depth) for d in declared))

    def _field(self, owner: Class, declared: ir.Type, depth: int) -> tuple[frozen.Type, int]:
        m, count = self._m, 1
        with templates.inside(m, owner.scope):
            while isinstance(declared, ir.Array):
                length = m.eval(declared.length) if declared.length else None
                count *= int(Replay({})(length.term)) if isinstance(length, Num) else 1
                declared = declared.of
            return self._type(templates.resolve(m, declared), depth, has_fields=True), count

    def _value(self, value: Value, kind: CType, depth: int) -> frozen.Value:
        if isinstance(value, Obj):
            number = value.origin.made.get("#") or value.origin.made.get("bool")
            value = number if isinstance(number, Num) else value
        if value is self._m.data or isinstance(kind, ir.Float):
            return frozen.Real()
        if isinstance(value, Num):
            return _number(value)
        if isinstance(value, Ptr):
            return self._address(value)
        if isinstance(value, Obj):
            members = tuple(self._members(value, depth + 1)) if depth < DEEPEST_TYPE else ()
            is_unseen = kind == ir.UNKNOWN or (isinstance(kind, Class) and kind.record is None)
            is_wanted = is_unseen and self._m.options.keeps_traces
            return frozen.Aggregate(members, self._view(value.origin) if is_wanted else None)
        if isinstance(value, Pack):
            return frozen.Pack(tuple(self._binding(item, depth) for item in value.values))
        if isinstance(value, Overloads) and value.candidates:
            args = tuple(self._binding(arg, depth + 1) for arg in value.args)
            return frozen.Callable(value.name, value.candidates[0].scope, args)
        return frozen.Callable()

    def _members(self, obj: Obj, depth: int) -> Iterator[frozen.Member]:
        m, record = self._m, obj.type.record if isinstance(obj.type, Class) else None
        fields = {field.name: field for field in record.fields} if record else {}
        for key in [*obj.cells, *(key for key in obj.origin.made if key not in obj.cells)]:
            name: str | int | None
            if isinstance(key, Term) and key.op == "const":
                name, cell = int(key.lo), memory.element(m, obj, key, None)
            elif isinstance(key, Term) or key == memory.ANY_ELEMENT:
                held = obj.cells[key].value if key in obj.cells else obj.origin.made[key]
                name, cell = None, Cell(held, memory.element_type(obj.type), 0)
            elif isinstance(key, str) and key.isidentifier() and (not fields or _is_own(fields.get(key))):
                name, cell = key, memory.field(m, obj, key)
            else:
                continue
            value, kind = self._value(cell.value, cell.type, depth), self._type(cell.type, depth)
            yield frozen.Member(name, value, kind, fields.get(str(name)))


def _is_own(field: ir.Variable | None) -> bool:
    return field is not None and field.storage != "static"


def _template(draft: LaunchDraft) -> tuple[ir.TemplateParam, ...]:
    return draft.kernel.template if draft.kernel else ()


def _number(number: Num) -> frozen.Number:
    return frozen.Number(number.term, number.type, number.steps, number.site)


def _loads(origin: Origin, seen: set[Origin]) -> Iterator[Symbol]:
    seen.add(origin)
    for value in origin.made.values():
        if isinstance(value, Num) and isinstance(value.term, Symbol) and value.term.kind == "load":
            yield value.term
        elif isinstance(value, Obj) and value.origin not in seen:
            yield from _loads(value.origin, seen)
