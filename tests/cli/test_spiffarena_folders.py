from pathlib import Path
from zipfile import ZipFile

from tests.support import diagrams as d
from tests.support import spiffarena as s

SCENARIO = """
deploy: [.]
steps:
  - start: a
  - complete: ask
    as: ann
    variables: {a: text}
  - expect: {ended: true}
"""


def write(folder, *files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for each in files:
        Path(folder, each.name).write_bytes(each.content)


def test_each_model_gets_the_schema_beside_it_and_no_other_json_comes_along(folder, amends):
    for key in "ab":
        model = s.model(d.line(s.with_form("ask")), key=key)
        write(f"models/{key}", model, *s.schemas({"required": [key], "properties": {key: {}}}))
        Path(f"models/{key}/process_model.json").write_text("{}")
    with ZipFile("all.zip", "w") as archive:
        for each in Path("models").rglob("*.*"):
            archive.write(each)
    for path in ("models", "all.zip"):
        assert "no findings" in amends("check", path)
    Path("models/scenario.yaml").write_text(SCENARIO)
    assert amends("test", "models") == "1 passed, 0 failed\n"


def test_a_scripts_unit_tests_run(folder, amends):
    def case(name, given, expected):
        inside = s.stated(inputJson=given, expectedOutputJson=expected)
        return d.tag("spiff:unitTest", inside, id=name)

    tests = case("right", '{"a": 0.1}', '{"b": 0.3}') + case(
        "wrong", '{"a": 1, "c": 1}', '{"b": 4}'
    )
    script = d.script("triple", "b = a * 3; del a", extensions=d.tag("spiff:unitTests", tests))
    write(".", s.model(d.line(script)))
    assert amends("test", ".", exit_code=1).splitlines() == [
        "FAILED p.bpmn:3: triple: wrong: b: expected 4, actual 3",
        "  c: expected no such variable, actual 1",
        "",
        "1 passed, 1 failed",
    ]
