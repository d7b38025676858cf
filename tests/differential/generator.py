"""Makes random, well-typed programs. A seed always gives the same one.

Every string stays within MAXSTRINGLEN, and every loop ends or runs into MAXACTION, so a program must print the same
in the interpreter and in the kernel.
"""

import random
from dataclasses import dataclass, field

STORED = 120  # the longest string that a variable, a key or an argument holds
COMPUTED = 400  # and an expression
NUMBERS = [0, 1, 2, 3, 7, 10, 31, 32, 63, 64, 255, 1000, 2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**62, 2**63 - 1, 2**63]
WORDS = ["", "a", "b", "ab", "abc", "aab", "a,b,,c", "x y", "12", "-0x1f", "Z", "é", "\\t\\\\", "12345678", "123456789",
         "abababababababab", "\\377", "it's \\\"so\\\"", "0123456789" * 7 + "ab", "0123456789" * 7 + "b"]
ARITHMETIC = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"]
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]


@dataclass
class Compound:
    """A statement with blocks inside: parts[0] { blocks[0] } parts[1] { blocks[1] } ..."""

    parts: list
    blocks: list


@dataclass
class Variable:
    name: str
    type: str  # "long", "string" or "aggregate"
    keys: list = field(default_factory=list)
    size: str = ""
    initial: str = ""
    histogram: str = ""


@dataclass
class Function:
    name: str
    type: str
    parameters: list
    body: list = field(default_factory=list)
    is_recursive: bool = False


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.seed = seed
        self.functions, self.locals = [], []
        self.function = None
        self.loops = 0
        # Few may, because a hand-off must not be what passes the test. They stay clear of MAXACTION, since the rest
        # of a handler gets a budget of its own.
        self.may_hand_off = self.chance(0.1)
        self.globals = [self.make_global(i) for i in range(self.random.randint(0, 5))]
        for i in range(self.random.randint(0, 3)):
            self.make_function(i)
        self.function = None
        self.locals = self.make_locals()
        # A limit applies to an array that the kernel only adds to when user space merges it; a read prevents that.
        self.prologue = [f"println([{self.keys(v, 0)}] in {v.name})" for v in self.globals if v.size]
        self.prologue += [self.initialize(v) for v in self.locals]
        self.body = self.block(3, self.random.randint(4, 10)) + [f"println({v.name})" for v in self.locals]

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        return self.random.choice(choices)

    def any_type(self):
        return self.pick(["long", "long", "string"])

    def make_locals(self):
        return [Variable(f"n{i}", "long") for i in range(3)] + [Variable(f"s{i}", "string") for i in range(2)]

    def initialize(self, variable):
        """Gives it a type, and often a value that the compiler cannot know."""
        number = self.pick(NUMBERS)
        if self.chance(0.7):
            number = f"({number} + (pid() < 0))"
        if variable.type == "long":
            return f"{variable.name} = {self.pick(['', '-'])}{number}"
        return f'{variable.name} = substr("{self.pick(WORDS)}", {number} < 0, {STORED})'

    def make_global(self, index):
        variable = Variable(f"g{self.seed}_{index}", self.pick(["long", "long", "string", "aggregate"]))
        variable.keys = [self.any_type() for _ in range(self.pick([0, 0, 1, 1, 1, 2, 2, 3, 9 * self.chance(0.2)]))]
        if variable.keys and self.chance(0.35):
            variable.size = self.pick(["", "%"]) + f"[{self.random.randint(1, 4)}]"
        if not variable.keys and variable.type != "aggregate" and self.chance(0.5):
            variable.initial = f" = {self.pick(NUMBERS)}" if variable.type == "long" else f' = "{self.pick(WORDS)}"'
        if variable.type == "aggregate":
            variable.histogram = self.pick(["", "@hist_log({})", "@hist_linear({}, -4, 20, 3)"])
        return variable

    def make_function(self, index):
        parameters = [Variable(f"p{i}", self.any_type()) for i in range(self.random.randint(0, 3))]
        function = self.function = Function(f"f{self.seed}_{index}", self.any_type(), parameters)
        own = self.make_locals()[2:4]
        self.locals = parameters + own
        function.body = [self.initialize(v) for v in own] + self.block(2, self.random.randint(0, 3))
        if self.chance(0.35):
            function.is_recursive = True
            arguments = ["depth - 1"] + [self.stored(p.type, 1) for p in parameters]
            result = self.pick([v for v in own if v.type == function.type])
            function.body.append(f"if (depth > 0) {result.name} = {function.name}({', '.join(arguments)})")
            function.body += self.block(1, self.random.randint(0, 1))
        function.body.append(f"return {self.stored(function.type, 2)}")
        self.functions.append(function)

    # Expressions. Those for strings give their greatest length too.

    def keys(self, variable, depth, wildcards=False):
        def key(kind):
            if wildcards and self.chance(0.5):
                return "*"
            if depth and self.chance(0.3):
                return self.stored(kind, depth - 1)
            return str(self.random.randint(-1, 2)) if kind == "long" else f'"{self.pick(WORDS[:4])}"'

        return ", ".join(key(kind) for kind in variable.keys)

    def element(self, variable, depth):
        return f"{variable.name}[{self.keys(variable, depth)}]" if variable.keys else variable.name

    def place(self, kind, depth):
        choices = [v for v in self.locals + self.globals if v.type == kind]
        return self.element(self.pick(choices), depth) if choices else None

    def stored(self, kind, depth):
        return self.number(depth) if kind == "long" else self.within(self.string(depth), STORED)[0]

    def within(self, string, limit):
        return string if string[1] <= limit else (f"substr({string[0]}, {self.pick([0, 0, 1])}, {limit})", limit)

    def small(self, depth, low=-2, high=12):
        if depth and self.chance(0.5):
            return f"(({self.number(depth - 1)} & 0xff) % {high - low} + {low})"
        return str(self.random.randint(low, high))

    def call(self, kind, depth):
        choices = [f for f in self.functions if f.type == kind]
        if not choices:
            return None
        function = self.pick(choices)
        depths = ["0", "1", "2"] + ([] if self.may_hand_off else ["5", "31", "32", self.small(depth, 0, 6)])
        arguments = [self.pick(depths)] * function.is_recursive
        return f"{function.name}({', '.join(arguments + [self.stored(p.type, depth) for p in function.parameters])})"

    def pattern(self, depth):
        if not depth or self.chance(0.3):
            return self.pick(["a", "b", "ab", ".", "[a-c]", "[^a]", "[[:digit:]]", ",", "^", "$"])
        left, right = self.pattern(depth - 1), self.pattern(depth - 1)
        return self.pick([left + right, f"({left}|{right})", f"({left}){self.pick(['*', '+', '?', '{1,2}'])}{right}"])

    def extraction(self, depth):
        choices = [v for v in self.globals if v.type == "aggregate"]
        if not choices:
            return None
        variable = self.pick(choices)
        element = self.element(variable, depth)
        if self.may_hand_off and variable.histogram and self.chance(0.2):
            return f"{variable.histogram.format(element)}[{self.small(depth)}]"
        return f"@{self.pick(['count', 'sum', 'min', 'max', 'avg'] + ['variance'] * self.may_hand_off)}({element})"

    def membership(self, depth):
        choices = [v for v in self.globals if v.keys]
        if not choices:
            return None
        variable = self.pick(choices)
        return f"([{self.keys(variable, depth, self.chance(0.2))}] in {variable.name})"

    def number(self, depth):
        if not depth or self.chance(0.1):
            if self.chance(0.55):
                return self.place("long", 0)
            return f"({self.pick(['', '', '-'])}{self.pick(NUMBERS)})"
        depth -= 1

        def number():
            return self.number(depth)

        def text():
            return self.string(depth)[0]

        def binary(operators):
            operator = self.pick(operators)
            guard = " | 1" if operator in "/%" and self.chance(0.8) else ""
            return f"({number()} {operator} ({number()}{guard}))"

        makers = [lambda: binary(ARITHMETIC)] * 8 + [
            lambda: binary(COMPARISONS),
            lambda: binary(["&&", "||"]),
            lambda: f"({self.pick('-~!')} {number()})",
            lambda: f"({number()} ? {number()} : {number()})",
            lambda: f"({text()} {self.pick(COMPARISONS)} {text()})",
            lambda: f'({text()} {self.pick(["=~", "!~"])} "{self.pattern(2)}")',
            lambda: f"strlen({text()})",
            lambda: f"{self.pick(['strpos', 'isinstr'])}({text()}, {text()})",
            lambda: f"strtol({text()}, {self.pick([0, 8, 10, 16])})",
            lambda: f'stringat({text()} . "ab", {self.small(depth, 0, 3)})',
            lambda: f"({self.place('long', depth)}{self.pick(['++', '--'])})",
            lambda: f"({self.pick(['++', '--'])}{self.place('long', depth)})",
            lambda: f"({self.place('long', depth)} {self.pick(['', '+', '^'])}= {number()})",
            lambda: self.place("long", depth),
            lambda: self.call("long", depth),
            lambda: self.call("long", depth),
            lambda: self.extraction(depth),
            lambda: self.membership(depth),
        ]
        return self.pick(makers)() or number()

    def conversion(self, depth):
        letter = self.pick("dddiuxXopcsss")
        flags = self.pick(["", "", "", "-", "0", "+", " ", "#", "-#"])
        width, precision = self.pick(["", "", "1", "6", "25", "*"]), self.pick(["", "", "", ".0", ".3", ".24", ".*"])
        arguments = [self.small(depth) for part in (width, precision) if "*" in part]
        arguments.append(self.stored("string" if letter == "s" else "long", depth))
        return f"%{flags}{width}{precision}{letter}", arguments

    def format(self, depth, ending=""):
        conversions = [self.conversion(depth) for _ in range(self.random.randint(1, 3))]
        text = "".join(self.pick(["", "|", "%%", "x="]) + conversion for conversion, _ in conversions)
        arguments = [argument for _, arguments in conversions for argument in arguments]
        return ", ".join([f'"{text}{ending}"'] + arguments), len(conversions) * (STORED + 2)

    def string(self, depth):
        if not depth or self.chance(0.15):
            word = self.pick(WORDS)
            return (self.place("string", 0), STORED) if self.chance(0.5) else (f'"{word}"', len(word.encode()))
        depth -= 1

        def short(limit=STORED):
            return self.within(self.string(depth), limit)[0]

        def pair(combine, length):
            (left, left_length), (right, right_length) = self.string(depth), self.string(depth)
            halves = self.within((left, left_length), COMPUTED // 2), self.within((right, right_length), COMPUTED // 2)
            return combine(halves[0][0], halves[1][0]), length((halves[0][1], halves[1][1]))

        def formatted():
            arguments, length = self.format(depth)
            return f"sprintf({arguments})", length

        def group():
            return f'({short()} =~ "({self.pattern(2)})" ? matched({self.pick([0, 1, 1, 2])}) : "none")', STORED

        makers = [lambda: pair(lambda a, b: f"({a} . {b})", sum)] * 3 + [formatted] * 3 + [
            lambda: pair(lambda a, b: f"({self.number(depth)} ? {a} : {b})", max),
            lambda: (f"substr({short()}, {self.small(depth)}, {self.small(depth)})", 12),
            lambda: (f"sprint({self.number(depth)}, {short()})", STORED + 20),
            lambda: (f"str_replace({short()}, {short(2)}, {short(4)})", STORED * 4),
            lambda: (f'tokenize({short()}, {short(2)} . ",")', STORED),
            lambda: (f"text_str({short()})", STORED * 4),
            lambda: (f"errno_str({self.small(depth)})", 20),
            lambda: (self.place("string", depth), STORED),
            lambda: (self.call("string", depth), STORED),
            lambda: (self.call("string", depth), STORED),
            group,
        ]
        made = self.pick(makers)()
        return made if made[0] else self.string(depth)

    # Statements

    def block(self, depth, count=None):
        return [self.statement(depth) for _ in range(self.random.randint(1, 3) if count is None else count)]

    def loop(self, depth):
        counter = f"i{self.loops}"
        self.loops += 1
        body = self.block(depth - 1)
        self.loops -= 1
        if self.chance(0.03) and not self.may_hand_off:
            return Compound(["while (1)"], [[f"{self.place('long', 0)}++"]])
        if self.chance(0.3):
            return Compound([f"{counter} = {self.small(1, 0, 6)}; while ({counter}-- > 0)"], [body])
        head = f"for ({counter} = 0; {counter} < {self.small(1, 0, 6)}; {counter}++)"
        return Compound([head], [[f"{self.place('long', 0)} += {counter}"] + body])

    def foreach(self):
        choices = [v for v in self.globals if len(v.keys) == 1 and v.type != "aggregate"]
        if not choices or not self.may_hand_off:
            return None
        variable = self.pick(choices)
        key, limit = f"key_{variable.name}", self.pick(["", f" limit {self.small(0)}"])
        return f'foreach ({key}{self.pick("+-")} in {variable.name}{limit}) println({key}, ":", {variable.name}[{key}])'

    def update(self):
        """Writes to a global, so that arrays fill up."""
        if not self.globals:
            return None
        variable = self.pick(self.globals)
        element = self.element(variable, 2)
        if variable.type == "aggregate":
            return f"{element} <<< {self.pick([self.small(2), self.number(2)])}"
        if variable.type == "string":
            return f"{element} = {self.stored('string', 2)}"
        return element + self.pick(["++", f" += {self.number(2)}", f" = {self.number(2)}"])

    def deletion(self):
        variable = self.pick(self.globals + self.locals[-1:])
        if not variable.keys or self.chance(0.15):
            return f"delete {variable.name}"
        return f"delete {variable.name}[{self.keys(variable, 1, self.chance(0.3))}]"

    def append(self):
        name = self.pick([v for v in self.locals + self.globals if v.type == "string" and not v.keys]).name
        return f"{name} .= {self.stored('string', 2)}; {name} = substr({name}, 0, {STORED})"

    def jump(self):
        ways = [f"error({self.stored('string', 1)})"] + ["break", "continue"] * 2 * bool(self.loops)
        if self.function:
            ways += [f"return {self.stored(self.function.type, 1)}"] * 2
        elif self.chance(0.2):
            ways.append("next")
        return f"if ({self.number(2)} & 1) {self.pick(ways)}"

    def statement(self, depth):
        makers = [self.update] * 5 + [
            lambda: f"{self.place('long', 1)} {self.pick(ARITHMETIC + [''] * 10)}= {self.number(3)}",
            lambda: f"{self.place('long', 1)} = {self.number(2)}",
            lambda: f"{self.place('string', 1)} = {self.stored('string', 3)}",
            lambda: f"println({self.number(3)})",
            lambda: f"println({self.string(3)[0]})",
            lambda: "printf({})".format(self.format(1, "\\n")[0]),
            self.append,
            self.deletion,
            self.jump,
            self.foreach,
        ]
        if depth:
            makers += [lambda: self.loop(depth)] * 2 + [
                lambda: Compound([f"if ({self.number(2)})"], [self.block(depth - 1)]),
                lambda: Compound([f"if ({self.number(2)})", "else"], [self.block(depth - 1), self.block(depth - 1)]),
            ]
        made = self.pick(makers)() or self.statement(depth)
        # Errors are common, and each that is not caught early hides the rest of the program.
        if self.chance([0.05, 0.1, 0.15, 0.7][depth]):
            return Compound(["try", "catch (e)"],
                            [[made], ['println("caught ", e)'] + self.block(0, self.pick([0, 1]))])
        return made
