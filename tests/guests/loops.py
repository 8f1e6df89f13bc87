"""Makes waiting loops at random from parts, and knows how each should end.

`python3 loops.py SEED` prints the C program, which needs loops.h. The tests' seeds look like 0-O2. Times
here are in microseconds.

A round steps the counters, may store a time, tests each of the loop's ends, and may idle. A gate on a
counter can confine any of these to every so many rounds. One end comes after 2 to 20 ms, and its rivals much
later.
"""

import math
import random
import sys
from dataclasses import dataclass, field

# What a call costs under `cpu: fixed`.
CALL = 1
# A test is made at least this often, so that it cannot miss a window of 1 ms.
LONGEST_LAG = 300
PLAIN_ENDS = ("bound", "deadline", "timespec", "thread", "process", "poll", "select", "epoll", "recv")
INTRICATE_ENDS = ("window", "phase", "change", "countdown")
ENDS = PLAIN_ENDS + INTRICATE_ENDS


@dataclass(frozen=True)
class Clock:
    type: str
    read: str
    per_microsecond: str

    def span(self, microseconds):
        return f"({self.type})({microseconds} * {self.per_microsecond})"


CLOCKS = (
    Clock("int64_t", "nanoseconds(CLOCK_MONOTONIC)", "1000L"),
    Clock("int64_t", "nanoseconds(CLOCK_REALTIME)", "1000L"),
    Clock("double", "seconds()", "1e-6"),
    Clock("int64_t", "microseconds()", "1L"),
    Clock("uint64_t", "cycles()", "cycles_per_microsecond"),
)


@dataclass(frozen=True)
class Counter:
    name: str
    bits: int
    signed: bool
    first: int
    step: int

    @property
    def type(self):
        return f"{'' if self.signed else 'u'}int{self.bits}_t"

    def after(self, rounds):
        """Its value, as a C constant."""
        return f"({self.type}){(self.first + rounds * self.step) % 2**self.bits:#x}UL"

    def rounds(self, value):
        """How many rounds lead to the value. This is not a whole number if none do."""
        distance = (value - self.first if self.step > 0 else self.first - value) % 2**self.bits
        return distance / abs(self.step)


@dataclass(frozen=True)
class Gate:
    test: str = ""
    period: int = 1
    # A remainder jumps where its counter wraps, so once it can stay shut for longer than its period.
    longest: int = 1

    def around(self, statements):
        return f"if ({self.test}) {{ {statements} }}" if self.test else f"{{ {statements} }}"


@dataclass
class Loop:
    number: int
    # A plain loop has only parts that vgrid is expected to skip.
    plain: bool
    reason: str = ""
    # The time of the first end, or its round if that is a bound.
    due: int | None = None
    bound: int | None = None
    # The loop may end at any multiple of `due`.
    recurs: bool = False
    # The time between the ticks that it counts.
    tick: int | None = None
    counters: list[Counter] = field(default_factory=list)
    # Each statement's gate, and what the statement costs.
    costs: list[tuple[Gate, int]] = field(default_factory=list)
    source: str = ""

    @property
    def period(self):
        """The most rounds between two runs of a statement."""
        return max(gate.longest for gate, _ in self.costs)

    @property
    def lag(self):
        """The most time between two runs of a statement, under `cpu: fixed`."""
        return 1.05 * sum(math.ceil(self.period / gate.period) * cost for gate, cost in self.costs)

    @property
    def round_time(self):
        return sum(cost / gate.period for gate, cost in self.costs)


class Writer:
    """Makes one loop. Unless `fixed`, a round's cost is unknown, so bounds keep further from their rivals."""

    def __init__(self, chance, number, plain, fixed):
        self.chance, self.fixed, self.loop = chance, fixed, Loop(number, plain)
        self.globals, self.helpers, self.locals, self.body, self.printed = [], [], [], [], []

    def add(self, statements, cost, gated=True):
        gate = self.gate() if gated else Gate()
        self.body.append(gate.around(statements))
        self.loop.costs.append((gate, cost))

    def variable(self, type, name, value):
        """Declares it in a register, on the stack or globally, and returns its name in C."""
        place = self.chance.choice(("register", "", "volatile", "global", "volatile global"))
        if place.endswith("global"):
            name = f"{name}_of_{self.loop.number}"
            self.globals.append(f"{place.removesuffix('global')}{type} {name};")
            self.locals.append(f"{name} = {value};")
        else:
            self.locals.append(f"{place} {type} {name} = {value};".lstrip())
        return name

    def count(self, bits, signed, first, step):
        label = f"counter{len(self.loop.counters)}"
        name = self.variable(f"{'' if signed else 'u'}int{bits}_t", label, f"{first % 2**bits:#x}UL")
        counter = Counter(name, bits, signed, first, step)
        self.loop.counters.append(counter)
        self.body.insert(0, f"{name} {'+' if step > 0 else '-'}= {abs(step)};")
        self.printed.append((name, '%" PRIu64 "', f"(uint64_t){name}"))
        return counter

    def any_step(self):
        return self.chance.choice((1, 1, 1, -1, -1, 2, 3, -4, -5, 7))

    def any_counter(self):
        """Half of them start just short of zero, where an unsigned one wraps."""
        step = self.any_step()
        first = self.chance.choice((0, -step * self.chance.randrange(1, 3000)))
        bits, signed = self.chance.choice((32, 64)), self.chance.random() < 0.3
        return self.count(bits, signed, first, step)

    def gate(self):
        if not self.loop.counters or self.chance.random() < 0.5:
            return Gate()
        counter = self.chance.choice(self.loop.counters)
        if self.loop.plain or self.chance.random() < 0.5:
            size = self.chance.choice((2, 4, 8, 16, 64, 256))
            period = size // math.gcd(size, counter.step)
            return Gate(f"({counter.name} & {size - 1}) == {counter.first % size}", period, period)
        modulus = self.chance.choice([m for m in (3, 7, 10, 13, 31) if math.gcd(m, counter.step) == 1])
        return Gate(f"{counter.name} % {modulus} == 0", modulus, 2 * modulus)

    def any_clock(self, name):
        """Also reads it before the loop, into `NAME_origin`."""
        clock = self.chance.choice(CLOCKS)
        self.locals.append(f"const {clock.type} {name}_origin = {clock.read};")
        return clock

    def constant(self, clock, name, microseconds):
        self.locals.append(f"const {clock.type} {name} = {clock.span(microseconds)};")

    def store_times(self):
        clock = self.any_clock("stored")
        last = self.variable(clock.type, "last", "stored_origin")
        self.printed.append(("last", "%.3f", f"(double)({last} - stored_origin) / {clock.per_microsecond}"))
        statements = f"const {clock.type} reading = {clock.read};"
        if not self.loop.plain and self.chance.random() < 0.6:
            gap = self.variable(clock.type, "gap", "0")
            statements += f" if (reading - {last} > {gap}) {gap} = reading - {last};"
            self.printed.append(("gap", "%.3f", f"(double){gap} / {clock.per_microsecond}"))
        if not self.loop.plain and self.chance.random() < 0.6:
            self.loop.tick = self.chance.randrange(LONGEST_LAG, 1000)
            self.constant(clock, "tick", self.loop.tick)
            ticks, next = self.variable("int", "ticks", "0"), self.variable(clock.type, "next", "tick")
            statements += f" if (reading - stored_origin >= {next}) {{ {next} += tick; ++{ticks}; }}"
            self.printed.append(("ticks", "%d", ticks))
        self.add(f"{statements} {last} = reading;", CALL)

    def idle(self):
        nap = self.chance.choice((10, 50, 200))
        self.add(*self.chance.choice((("sched_yield();", CALL), (f"usleep({nap});", nap + CALL))))

    def end_if(self, reason, test, cost, before="", after="", gated=True):
        self.add(f'{before} if ({test}) {{ reason = "{reason}"; break; }} {after}'.strip(), cost, gated)

    def end_by_clock(self, kind, due):
        clock = self.any_clock(kind)
        elapsed, span = f"({clock.read} - {kind}_origin)", f"{kind}_span"
        self.constant(clock, span, 1000 if kind == "window" else due)
        if kind == "deadline":
            tests = (f"{elapsed} >= {span}", f"{clock.read} > {kind}_origin + {span}")
            self.end_if(kind, self.chance.choice(tests), CALL)
        elif kind == "window":
            modulus = due // 1000 + self.chance.randint(1, 6)
            self.end_if(kind, f"(int64_t)({elapsed} / {span}) % {modulus} == {due // 1000}", CALL)
        elif kind == "change":
            seen = self.variable("int64_t", "seen", "0")
            reading = f"const int64_t coarse = {elapsed} / {span};"
            self.end_if(kind, f"coarse != {seen}", CALL, reading, f"{seen} = coarse;")
        else:
            left, previous = self.variable("double", "left", span), self.variable(clock.type, "previous", "0")
            reading = f"const {clock.type} spent = {elapsed}; {left} -= spent - {previous};"
            self.end_if(kind, f"{left} <= 0", CALL, reading, f"{previous} = spent;")

    def end_at(self, kind, due):
        if kind == "timespec":
            self.locals.append(f"const struct timespec until = to_timespec(start + {due}000);")
            self.end_if(kind, "has_come(&until)", CALL)
        elif kind == "phase":
            # These divide the 32 ms at whose multiples loops start.
            modulus = self.chance.choice([m for m in (8, 16, 32) if m > due // 1000])
            self.end_if(kind, f"nanoseconds(CLOCK_MONOTONIC) / 1000000 % {modulus} == {due // 1000}", CALL)
        elif kind == "thread":
            self.helpers.append(f"in_thread(raise_flag, {due}000);")
            self.end_if(kind, "thread_flag", 0)
        elif kind == "process":
            self.helpers.insert(0, f"raise_flag_in_process({due}000);")
            self.end_if(kind, "*process_flag", 0)
        elif kind in ("poll", "select", "epoll", "recv"):
            self.helpers.append(f"in_thread(send_byte, {due}000);")
            self.end_if(kind, f"ready_by_{kind}()", CALL)
        else:
            self.end_by_clock(kind, due)

    def end_after(self, rounds):
        """The bound has a counter of its own, which ends at zero or starts there."""
        step, bits, signed = self.any_step(), self.chance.choice((32, 64)), self.chance.random() < 0.5
        counter = self.count(bits, signed, self.chance.choice((0, -step * rounds)), step)
        ordered = signed or (counter.first == 0 and step > 0)
        relation = self.chance.choice(("==", ">=" if step > 0 else "<=")) if ordered else "=="
        self.end_if("bound", f"{counter.name} {relation} {counter.after(rounds)}", 0, gated=False)

    def rivals_of(self, reason):
        """A loop has one descriptor. `phase` is no rival, as it cannot be put off beyond 32 ms."""
        descriptors = ("poll", "select", "epoll", "recv")
        kinds = [kind for kind in (PLAIN_ENDS if self.loop.plain else ENDS) if kind not in descriptors]
        kinds += [] if reason in descriptors else [self.chance.choice(descriptors)]
        return self.chance.sample(sorted(set(kinds) - {reason, "phase"}), self.chance.randint(0, 2))

    def write(self, reason, bare):
        """A bare loop has no counters, stored times or rivals. Returns nothing if the parts do not fit."""
        loop, chance = self.loop, self.chance
        loop.reason = reason
        # Most waits are short, as running every round takes real time.
        due = round(2000 * 10 ** (chance.random() ** 2))
        if reason in ("window", "phase"):
            due = round(due, -3)
        for _ in range(0 if bare else chance.choice((0, 1, 1, 2, 3))):
            self.any_counter()
        if not bare and chance.random() < (0.3 if loop.plain else 0.6):
            self.store_times()
        ends = [reason] if bare else [reason, *self.rivals_of(reason)]
        chance.shuffle(ends)
        margin = 20 if reason == "bound" and not self.fixed else 2
        for kind in ends:
            if kind != "bound":
                self.end_at(kind, due if kind == reason else margin * due + chance.randint(2000, 9000))
        if chance.random() < 0.4:
            self.idle()
        if chance.random() < 0.3:
            self.add("__builtin_ia32_pause();", 0)
        # Computing is free under `cpu: fixed`, so only calls let time pass.
        if not any(cost and gate.longest <= 64 for gate, cost in loop.costs) or loop.lag > LONGEST_LAG:
            return None
        rounds = round(due / loop.round_time)
        if reason == "bound":
            loop.bound = rounds
            self.end_after(rounds)
        else:
            loop.due = due
            if "bound" in ends:
                # No processor makes 200 million rounds in 20 ms.
                self.end_after(2 * (rounds + loop.period) if self.fixed else 200_000_000)
        return self.finish()

    def write_straddle(self):
        """The loop ends only when a coarse clock ticks between two readings of one round, which is luck."""
        self.loop.reason, self.loop.due, self.loop.recurs = "straddle", 2000, True
        self.any_counter()
        reading = "nanoseconds(CLOCK_MONOTONIC) / 2000000"
        self.end_if("straddle", f"{reading} != {reading}", 2 * CALL, gated=False)
        return self.finish()

    def finish(self):
        printed = [("reason", "%s", "reason"), ("end", "%.3f", "(end - start) / 1e3"), *self.printed]
        layout = " ".join(f"{name}={form}" for name, form, _ in printed)
        lines = [
            'const char* reason = "none";',
            *self.helpers,
            "sleep_until(start);",
            *self.locals,
            "for (;;) {",
            *(f"  {statement}" for statement in self.body),
            "}",
            "const int64_t end = nanoseconds(CLOCK_MONOTONIC);",
            f'printf("{layout}\\n", {", ".join(value for _, _, value in printed)});',
        ]
        head = f"static void loop_{self.loop.number}(void) {{"
        self.loop.source = "\n".join([*self.globals, head, *(f"  {line}" for line in lines), "}\n"])
        return self.loop


def generate(seed, fixed=True):
    """Each kind of end comes first in two loops: one of any parts, and one that is plain or else bare.

    Those two sorts are the likeliest to be skipped.
    """
    chance, loops = random.Random(seed), []
    orders = [(reason, reason in PLAIN_ENDS, reason in INTRICATE_ENDS) for reason in ENDS]
    for number, (reason, plain, bare) in enumerate(orders + [(reason, False, False) for reason in ENDS]):
        while not (loop := Writer(chance, number, plain, fixed).write(reason, bare)):
            pass
        loops.append(loop)
    return [*loops, Writer(chance, len(loops), False, fixed).write_straddle()]


def program(loops):
    names = ", ".join(f"loop_{loop.number}" for loop in loops)
    return "\n".join(
        [
            '#include "loops.h"\n',
            *(loop.source for loop in loops),
            f"static void (*const loops[])(void) = {{{names}}};\n",
            "int main(int words, char** word) {",
            f"  return words < 2 ? 2 : run_loops(loops, {len(loops)}, word + 1);",
            "}",
        ]
    )


if __name__ == "__main__":
    print(program(generate(sys.argv[1])))
