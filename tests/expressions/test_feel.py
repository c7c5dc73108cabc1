"""FEEL by its standard and by Camunda's docs, above all where the TCK's sample is silent."""

from datetime import UTC, datetime

import pytest

from amends.engine.expressions import ExpressionError, compile_condition, compile_value
from amends.engine.expressions.feel import run as limits
from amends.engine.expressions.feel.compiler import STANDARD, Language
from amends.engine.expressions.feel.run import Run
from amends.engine.expressions.feel.values import as_text

NOW = datetime(2030, 3, 4, 9, tzinfo=UTC)
EXAMPLES = r"""
1 / 3 => 0.3333333333333333333333333333333333
0.1 + 0.2 = 0.3 => true
2 - 3 - 4 * 2 ** 2 => -17
-(1 + 2) => -3
5 between 1 and 10 and true => true
null between 1 and 10 => null
"b" between "a" and "c" => true
1 in [[2..4], [1..3]] => true
1 in [[2..4], [2..3]] => false
10 in (1, < 5, >= 10) => true
10 in ([1..5[, ]5..10]) => true
10 in (1..10) => false
10 in != 10 => false
10 in =10 => true
5 in (? > 3) => true
[1,2,3] in [[1,2,3,4], [1,2,3]] => true
[1,2,3] in ([1,2,3,4], [1,2,3]) => true
true in [false, 2, 3] => false
{a: 1} in ({a: 2}, {a: 1}) => true
null in [1..10] => null
5 in [1..null) => null
@"2018-12-08" in [@"2018-12-08"..@"2018-12-10") => true
if null then 1 else 2 => 2
some a in [1,2], b in [2,3] satisfies a = b => true
every a in [] satisfies false => true
for i in [1..3] return i => [1, 2, 3]
{f: function(n) if n < 2 then 1 else n * f(n - 1), r: f(5)}.r => 120
{Loan-to-value: 2, terms and conditions: 3, r: Loan-to-value * terms and conditions}.r => 6
{`a b`: 1}.`a b` => 1
{a: [{b: [1, 2]}, {b: [3]}]}.a.b => [[1, 2], [3]]
[1,2,3][item > 1][1] => 2
string length("\U01F40E\uD83D\uDC0E\u0061") => 3
{🐎: "horse"}.🐎 => "horse"
1 /* one */ + 1 // two => 2
time("10:30:00+01:00") < time("10:00:00Z") => true
time(11, 59, 45, duration("PT2H45M55S")) => 11:59:45+02:45:55
time(12, 0, 1.5, duration("-PT2H1M")) => 12:00:01.5-02:01
time(hour: 11, minute: 59, second: 0, offset: null) => 11:59:00
time(date("2017-08-10")) => 00:00:00Z
time(date and time("2017-09-04T11:20:00@Asia/Dhaka")) => 11:20:00@Asia/Dhaka
time("24:00:01") => null
time("13:20:00+19:00") => null
time("13:20:00+02:00@Europe/Paris") => null
time("13:20:00@xyz/abc") => null
time("7:00:00") => null
time(24, 0, 0) => null
date and time(date("2017-01-01"), time("23:59:01.123456789Z")) => 2017-01-01T23:59:01.123456789Z
date and time("-99999-12-31T11:22:33") => -99999-12-31T11:22:33
date and time("999999999-12-31T23:59:59@Europe/Paris") => 999999999-12-31T23:59:59@Europe/Paris
date and time("2017-02-29T00:00:00") => null
date and time("11:00:00") => null
date and time(@"2020-07-31T14:27:30Z", "Europe/Berlin") => 2020-07-31T16:27:30@Europe/Berlin
@"2030-03-30T12:00:00@Europe/Berlin" + @"P1D" => 2030-03-31T13:00:00@Europe/Berlin
@"2030-01-31" + @"P1M" => 2030-02-28
date("2030-03-04T23:30:00.000+0100") => 2030-03-04
-@"P1D" => -P1D
today().weekday => 1
now() => 2030-03-04T09:00:00Z
week of year(date(2005, 1, 1)) => 53
week of year(@"2003-12-29T10:00:00") => 1
last day of month(@"2024-02-10") => 2024-02-29
number("1.000.000,01", ".", ",") => 1000000.01
number("1 000", " ", null) => 1000
number("1,000", ",", ",") => null
number("1,000", ":", ".") => null
number("foo", ",", ".") => null
number(from: "1,5", decimal separator: ",", grouping separator: ".") => 1.5
string([1, "a", {b: null}, [1..2)]) => "[1, \"a\", {b: null}, [1..2)]"
string(null) => null
upper case("aß") => "ASS"
contains("foobar", "of") => false
starts with("foobar", "") => true
ends with(null, "r") => null
substring("🐎foo", 2) => "foo"
split("a;b;;", ";") => ["a", "b", "", ""]
matches("a\n", "a$") => false
replace("a.b", ".", "$", "q") => "a$b"
all(true, null) => null
all([]) => true
all(false, "x") => false
all(123) => null
all() => null
any(list: [false, true]) => true
any([]) => false
median(8, 2, 5, 3, 4) => 4
median([6, 1, 2, 3]) => 2.5
median([]) => null
product(2, 3, 4) => 24
product([]) => null
mean(1, 2, "x") => null
min("b", "a") => "a"
max([@"2030-01-01", @"2029-01-01"]) => 2030-01-01
sum([]) => null
count(null) => null
sublist([1,2,3], -2, 1) => [2]
index of([1, true, 1.0], 1) => [1, 3]
union([1, 2], [2, 3]) => [1, 2, 3]
distinct values([1, true, 1.0, [1], null, null]) => [1, true, [1], null]
append([1], 2, [3]) => [1, 2, [3]]
list contains([1, null], null) => true
sort([3, 1, 2], function(x, y) x > y) => [3, 2, 1]
sort(list: [3, 1], precedes: function(x, y) x < y) => [1, 3]
get value({a: 1}, "a") => 1
get value(m: {a: 1}, key: "b") => null
get value("a", "a") => null
round down(-1.126, 2) => -1.12
round down(5.5, 6177) => null
decimal(1250, -2) => 1200
before(1, (1..10]) => true
after([11..20], [1..11)) => true
meets([1..5], (5..10]) => false
met by([5..10], [1..5]) => true
overlaps([1..5], [5..8]) => true
overlaps([1..5), [5..8]) => false
overlaps before([1..5), (1..5]) => true
overlaps before([1..5], [1..5]) => false
overlaps after((1..5], [1..5)) => true
finishes(10, [1..10)) => false
finished by([1..10], (1..10]) => true
includes([1..10], 10) => true
during(range1: (1..5], range2: (1..10]) => true
starts(point: 1, range: [1..10]) => true
started by([1..10], [1..10)) => true
coincides((1..5), [1..5]) => false
includes(< 10, 5) => true
is defined(absent) => false
get or else(absent, 2) => 2
assert(1, true) => 1
put({a: 1}, "b", 2) => {a: 1, b: 2}
put all({a: 1}, {b: 2}) => {a: 1, b: 2}
get value({a: {b: 1}}, ["a", "b"]) => 1
and([true, false]) or or(false, true) => true
trim(" a ") => "a"
is blank(" ") and is empty([]) => true
string length(uuid()) => 36
random number() in [0..1] => true
to base64("FEEL") => "RkVFTA=="
from base64("RkVFTA==") => "FEEL"
extract("a1 b22", "[0-9]+") => ["1", "22"]
duplicate values([1, 2, 1]) => [1]
partition([1, 2, 3], 2) => [[1, 2], [3]]
string join(["a", "b"], ",", "[", "]") => "[a,b]"
decimal(2.5, 0, "HALF_UP") => 3
to json({a: [1.50, @"2030-01-01"]}) => "{\"a\":[1.50,\"2030-01-01\"]}"
from json("{\"a\": 0.1}").a * 3 => 0.3
from json("{") => null
"""


def evaluate(code, language=STANDARD, **scope):
    program = language.expression(code)
    return Run(NOW).do(lambda: as_text(program.run(scope), quoted=True))


def test_examples():
    examples = dict(line.rsplit(" => ", 1) for line in EXAMPLES.strip().splitlines())
    assert {code: evaluate(code) for code in examples} == examples


def test_a_known_name_wins_over_a_calculation():
    scope = {"a": 5, "b": 3, "a-b": 7, "date": "2030-01-02"}
    assert (evaluate("a-b", **scope), evaluate("a-b", Language(scope), **scope)) == ("2", "7")
    assert evaluate("date(date).day", **scope) == "2"


@pytest.mark.parametrize(
    ("tests", "passing", "failing"),
    [
        ("-", [None, 1], []),
        ("< 5, [10..20[", [4, 10], [5, 20, None, "a"]),
        ('not("a", "b")', ["c", None], ["a"]),
        ("not(< 5)", [5], [4, None]),
        ("null", [None], [0]),
        ("true", [True], [False, None, 1]),
        ("? > 2 and even(?)", [4], [2, 3]),
        ("[1, 2]", [1, [1, 2]], [3]),
        ("limit > 2", [0, True], [False]),
    ],
)
def test_unary_tests(tests, passing, failing):
    run = STANDARD.tests(tests).run
    values = passing + failing
    assert [v for v in values if Run().do(run, {"?": v, "limit": 3}) is True] == passing


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("a == 1", "single '='"),
        ('"open', "never closed"),
        ("[1..2", "not closed"),
        ("1 instance of colour", "no type 'colour'"),
        ('function(a) external {java: {class: "java.lang.Math"}}', "external functions"),
        ("(" * 200 + "1" + ")" * 200, "nested more than"),
        ("1" + "+1" * 60_000, "longer than"),
        ("{f: function(n) f(n + 1), r: f(1)}", "nested"),
        ("for i in 1..100000000 return i", "more than 1,000,000 items"),
        ("for i in 1..9999, j in 1..9999 return 1", "seconds"),
        ('for i in 1..40 return if i = 1 then "ab" else partial[-1] + partial[-1]', "longer than"),
        ("for i in 1..60 return if i = 1 then [1] else [partial[-1], partial[-1]]", "seconds|more"),
        ('matches("' + "a" * 60 + '!", "(a|aa)+$")', "seconds, in the pattern"),
        ('matches("a", "((a{1000}){1000}){1000}")', "written out"),
        ('assert(1, false, "too young")', "too young"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_refused(code, cause, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.1)
    with pytest.raises(ExpressionError, match=cause):
        evaluate(code)


def test_a_model_can_use_feel(context):
    assert compile_condition("= n > 2 and absent = null").evaluate(context) is True
    assert compile_value('=n * duration("PT1H")').evaluate(context) == "PT3H"
